#include "ops/coll/testing/scenario.h"

#include <array>
#include <stdexcept>

#include "ops/coll/testing/simulator.h"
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

std::vector<Domain> domains;
Domain DomainOf(ProcessId process) { return domains[process.rank]; }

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
  domains.clear();
  for (Domain domain; std::ssize(domains) < processes(); domains.push_back(domain)) {
    if (Below(3) == 0) domain = {Below(3) == 0 ? Below(3) : domain.numa, Below(4)};
  }
  // Some nodes are oversubscribed and others not.
  const uint64_t oversubscribed = random_();
  for (int process = 0; process < processes(); ++process) {
    const uint32_t node = nodes[static_cast<size_t>(process)];
    comm_layouts_.emplace_back(
        RosterOf(GroupOf(process)), inter ? RosterOf(PeersOf(process)) : Roster{},
        process - GroupOf(process).first,
        Locator{NodeOf, (oversubscribed >> node % 64 & 1) != 0, DomainOf}, tuning_);
  }
}

// Each point stays as it is, or moves to where tests' small data falls on one side of it or both.
void Scenario::ChooseTuning() {
  const auto vary = [&]<typename T>(T& point, int least, int most) {
    const int choice = Below(3);
    if (choice != 0) point = static_cast<T>(choice == 1 ? least : least + Below(most - least + 1));
  };
  vary(tuning_.few_bits, 1, 3);
  vary(tuning_.many_bits, 1, 3);
  vary(tuning_.network_bits, 1, 3);
  for (tuning::Transport* transport : {&tuning_.node, &tuning_.network}) {
    vary(transport->eager, 1, 64);
    vary(transport->fragment, 1, 8);
  }
  vary(tuning_.cheap_copy_bytes, 1, 512);
  vary(tuning_.short_sum_bytes, 1, 64);
  vary(tuning_.least_part_bytes, 1, 16);
  vary(tuning_.small_alltoall_bytes, 8, 64);
  vary(tuning_.alltoall_window, 1, 4);
  vary(tuning_.most_staged_bytes, 64, 1024);
  vary(tuning_.piece_bytes, 5, 64);
  // Several pieces fit in a slab, and sometimes what a leader holds of an all-to-all does not.
  if (tuning_.piece_bytes <= 64) vary(tuning_.slab_bytes, 64, Below(2) == 0 ? 300 : 4096);
  vary(tuning_.most_pieces, 3, 20);
}

int Scenario::RootFor(int process, int root) const {
  const int rank = root - GroupOf(root).first;
  if (!inter() || process == root) return rank;
  return GroupOf(root).Has(process) ? -1 : comm_layouts_[static_cast<size_t>(process)].Remote(rank);
}

Values Scenario::RandomItems(uint64_t count) {
  Values values(count * TestArray::kItemValues);
  for (uint32_t& value : values) value = static_cast<uint32_t>(random_()) | 1;
  return values;
}

void Scenario::Build(const std::function<void(int, Builder&)>& build) {
  plans_.clear();
  plans_.reserve(comm_layouts_.size());
  for (const CommLayout& comm_layout : comm_layouts_) {
    const auto process = static_cast<int>(plans_.size());
    Builder builder(plans_.emplace_back(pool_), comm_layout, {}, 0);
    build(process, builder);
  }
}

void Scenario::Run() { Simulate(plans_, random_); }

}  // namespace mpid::ops::coll
