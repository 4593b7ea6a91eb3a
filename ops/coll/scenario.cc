#include "ops/coll/scenario.h"

#include <array>
#include <stdexcept>

#include "ops/coll/simulator.h"
#include "ops/datatype/compile.h"
#include "shm/segment.h"

namespace mpid::ops::coll {
namespace {

constexpr uint32_t kUntouched = 0xdeadbeef;
constexpr size_t kMargin = 16;
constexpr int64_t kWord = sizeof(uint32_t);

// By process.
std::vector<uint32_t> nodes;

uint32_t NodeOf(ProcessId process) { return nodes[process.rank]; }

Roster RosterOf(const Scenario::Group& group) {
  return {group.size, &group, [](const void* opaque, int rank) {
            const int process = static_cast<const Scenario::Group*>(opaque)->first + rank;
            return ProcessId{0, static_cast<uint32_t>(process)};
          }};
}

}  // namespace

shm::Pool& TestPool() {
  static const auto segment = shm::Segment::Create();
  static shm::Pool pool;
  return pool;
}

TestArray::TestArray(shm::Pool& pool, Form form, const Values& values)
    : geometry_(std::array<Geometry, 4>{
          {{0, 1, 2}, {-5, -4, 2}, {1, -2, 5}, {2, 0, -3}}}[static_cast<size_t>(form)]),
      count_(values.size() / kItemValues),
      memory_(2 * kMargin + count_ * static_cast<size_t>(std::abs(geometry_.extent)), kUntouched) {
  origin_ = geometry_.extent > 0 ? kMargin : memory_.size() - kMargin;
  for (size_t i = 0; i < values.size(); ++i) memory_[Place(i)] = values[i];

  items_ = {Buffer::InRank(&memory_[origin_], kItemValues * kWord), geometry_.extent * kWord};
  if (form == Form::kDense || form == Form::kOffset) {
    items_.first.address += static_cast<uint64_t>(geometry_.first * kWord);
    return;
  }
  static std::array<shm::Ref<const Layout>, 4> layouts;
  shm::Ref<const Layout>& layout = layouts[static_cast<size_t>(form)];
  if (!layout) {
    TypeMapBuilder item;
    item.Append(TypeMap::Basic({Element::kUint32, kWord}), geometry_.first * kWord);
    item.Append(TypeMap::Basic({Element::kUint32, kWord}), geometry_.second * kWord);
    const CompiledLayout compiled(std::move(item).Finish().Resized(0, items_.extent));
    layout = shm::RefTo(compiled.CopyTo(pool.Allocate(compiled.get().byte_size())));
  }
  items_.first.layout = layout;
}

size_t TestArray::Place(size_t value) const {
  const int64_t within = value % kItemValues == 0 ? geometry_.first : geometry_.second;
  return origin_ +
         static_cast<size_t>(static_cast<int64_t>(value / kItemValues) * geometry_.extent + within);
}

Values TestArray::Read() const {
  Values rest = memory_;
  Values values(count_ * kItemValues);
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::exchange(rest[Place(i)], kUntouched);
  if (rest != Values(rest.size(), kUntouched)) throw std::logic_error("write outside the items");
  return values;
}

Scenario::Scenario(shm::Pool& pool, uint64_t seed, bool inter) : pool_(pool), random_(seed) {
  const auto size = [&] { return 1 + (Below(8) == 0 ? Below(40) : Below(10)); };
  groups_.push_back({0, size()});
  groups_.push_back({groups_[0].size, inter ? size() : 0});
  ChooseTuning();

  nodes.clear();
  const int style = Below(5);
  const int node_count = 2 + Below(5);
  for (int process = 0; process < processes(); ++process) {
    const int previous = process == 0 ? 0 : static_cast<int>(nodes.back());
    const std::array<int, 5> choices{0, process, previous + (Below(3) == 0 ? 1 : 0),
                                     process % node_count, Below(node_count)};
    nodes.push_back(static_cast<uint32_t>(choices[static_cast<size_t>(style)]));
  }
  // Some nodes are crowded and others not.
  const uint64_t crowded = random_();
  for (int process = 0; process < processes(); ++process) {
    const uint32_t node = nodes[static_cast<size_t>(process)];
    cohorts_.emplace_back(RosterOf(GroupOf(process)), inter ? RosterOf(PeersOf(process)) : Roster{},
                          process - GroupOf(process).first, NodeOf, (crowded >> node % 64 & 1) != 0,
                          tuning_);
  }
}

// Each point stays as it is, or moves to where tests' small data falls on one side of it or both.
void Scenario::ChooseTuning() {
  const auto vary = [&]<typename T>(T& point, int least, int most) {
    const int choice = Below(3);
    if (choice != 0) point = static_cast<T>(choice == 1 ? least : least + Below(most - least + 1));
  };
  for (Limits* limits : {&tuning_.node, &tuning_.crowded_node, &tuning_.network}) {
    vary(limits->tree_bits, 1, 3);
    vary(limits->direct_members, 1, 8);
    vary(limits->fetched_bytes, 1, 64);
    vary(limits->split_bcast_bytes, 1, 64);
    vary(limits->split_reduce_bytes, 1, 64);
    // It follows suit, or it would keep the small vectors here from being split.
    if (limits->split_reduce_bytes <= 64)
      limits->split_member_bytes = limits->split_reduce_bytes / 16;
    vary(limits->ring_reduce_bytes, 1, 32);
    vary(limits->large_allgather_bytes, 1, 64);
    vary(limits->share_least_bytes, 1, 64);
    vary(limits->chain_scan_bytes, 1, 64);
    vary(limits->leader_alltoall_ranks, 1, 16);
  }
  vary(tuning_.ring_members, 1, 8);
  vary(tuning_.split_pair_bytes, 1, 64);
  vary(tuning_.direct_gather_bytes, 32, 512);
  vary(tuning_.small_alltoall_bytes, 8, 64);
  vary(tuning_.bruck_alltoall_ranks, 1, 8);
  vary(tuning_.leader_alltoall_bytes, 256, 4096);
  vary(tuning_.leader_alltoall_nodes, 2, 8);
  vary(tuning_.alltoall_window, 1, 4);
  vary(tuning_.alltoall_window_bytes, 1, 64);
  vary(tuning_.shared_readers, 1, 4);
  vary(tuning_.share_most_bytes, 64, 1024);
  vary(tuning_.piece_bytes, 5, 64);
  vary(tuning_.piece_bytes_for_reader, 1, 8);
  vary(tuning_.ring_piece_bytes, 5, 64);
  vary(tuning_.slab_bytes, 100, 300);
  vary(tuning_.most_pieces, 3, 20);
  vary(tuning_.pieces_in_flight, 1, 3);
}

int Scenario::RootFor(int process, int root) const {
  const int rank = root - GroupOf(root).first;
  if (!inter() || process == root) return rank;
  return GroupOf(root).Has(process) ? -1 : cohorts_[static_cast<size_t>(process)].Remote(rank);
}

Values Scenario::RandomItems(uint64_t count) {
  Values values(count * TestArray::kItemValues);
  for (uint32_t& value : values) value = static_cast<uint32_t>(random_()) | 1;
  return values;
}

void Scenario::Build(const std::function<void(int, Builder&)>& build) {
  plans_.clear();
  plans_.reserve(cohorts_.size());
  for (const Cohort& cohort : cohorts_) {
    const auto process = static_cast<int>(plans_.size());
    Builder builder(plans_.emplace_back(pool_), cohort, {}, 0);
    build(process, builder);
  }
}

void Scenario::Run() { Simulate(plans_, random_); }

}  // namespace mpid::ops::coll
