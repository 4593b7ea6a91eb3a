#include "clientlib/coll/shared_collective.h"

#include <algorithm>
#include <utility>

#include "clientlib/coll/call.h"
#include "clientlib/comm/health.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"
#include "ops/coll/collectives.h"
#include "ops/p2p/copy_bytes.h"

namespace mpid::lib {
namespace {

using ops::coll::Kind;
using ops::coll::Team;
using ops::coll::Tree;

// Groups of this rank's making that other ranks may still be reading.
std::vector<ops::SharedGroup*>& Retired() {
  static auto& shareds = *new std::vector<ops::SharedGroup*>;
  return shareds;
}

void Copy(void* to, const void* from, uint64_t bytes) {
  ops::CopyBytes(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
}

}  // namespace

SharedCollective::~SharedCollective() {
  const auto leave = [](const Group& group) {
    group.seat.shared().Leave();
    if (group.place != 0) return;
    Retired().push_back(&group.seat.shared());
    std::erase_if(Retired(),
                  [](ops::SharedGroup* shared) { return shared->TryDestroy(RankPool()); });
  };
  std::ranges::for_each(headed_, leave);
  if (joined_) leave(*joined_);
}

// Whoever sums a wide group reads no more than it would in a narrow one.
uint32_t SharedCollective::SlotBytes(const Team& node) {
  const int width = std::min(node.size, 1 << node.limits->tree_bits);
  const uint64_t most = tuning::kCollectives.short_sum_bytes;
  return std::bit_floor(std::min(most, (most << tuning::kCollectives.few_bits) / width));
}

void SharedCollective::TryOpen(Comm& comm) {
  if (DaemonProgress() || comm.is_inter() || comm.size() == 1) return;
  state_ = &comm.state<CollectiveState>();
  comm_ = &comm;
  const bool is_one_node = state_->comm_layout.one_node();
  const Team node = state_->comm_layout.LevelsFor(0).node;
  // A head that is lost would take with it a result that others have had already.
  if (JobSurvives() && (!is_one_node || node.size > 1 << node.limits->tree_bits)) return;

  const std::vector<Tree::Group> groups = Tree(node, 0).Groups();
  std::vector<shm::Ref<ops::SharedGroup>> shareds(groups.size());
  CollectiveCall call(Form::kInternal, Kind::kBcast, comm);
  for (size_t level = 0; level < groups.size(); ++level) {
    const std::vector<int>& heads = groups[level].heads;
    const ops::Buffer link = ops::Buffer::InRank(&shareds[level], sizeof shareds[level]);
    if (heads[0] != node.self) {
      call.builder().Receive(node.Rank(heads[0]), link);
      continue;
    }
    // Its head makes it, so it lies in the group's own NUMA domain.
    shareds[level] =
        shm::RefTo(&ops::SharedGroup::Create(RankPool(), heads.size(), SlotBytes(node)));
    for (const int member : std::span(heads).subspan(1))
      call.builder().Send(node.Rank(member), link);
  }
  call.Finish();

  for (size_t level = 0; level < groups.size(); ++level) {
    const std::vector<int>& heads = groups[level].heads;
    Group group{ops::SharedGroup::Seat(*shareds[level]),
                static_cast<uint32_t>(std::ranges::find(heads, node.self) - heads.begin()),
                {},
                is_one_node && groups[level].is_top};
    for (const int member : heads) {
      group.bells.push_back(
          &Driver().site().node().EndpointOf(comm.peer(node.Rank(member)))->mailbox.rank_bell);
    }
    if (group.place == 0 && !group.all_sum) {
      headed_.push_back(std::move(group));
    } else {
      joined_.emplace(std::move(group));
    }
  }
  if (!groups.empty()) bytes_below_ = SlotBytes(node) + 1;
}

[[gnu::flatten]] void SharedCollective::Barrier(Form form, Kind kind) { Run({form, kind}); }

[[gnu::flatten]] void SharedCollective::Allreduce(Form form, const void* own, void* result,
                                                  uint64_t count, uint64_t bytes,
                                                  ops::Reduction reduction) {
  Run({form, Kind::kAllreduce, own, result, count, bytes, reduction});
}

void SharedCollective::Run(Call call) {
  RequireIntact();
  for (Group& group : headed_) {
    Begin(group, call);
    Await(group, 1, call);
    Sum(group, std::exchange(call.own, call.result), call);
  }
  if (joined_) {
    Join(*joined_, call);
    state_->Count(call.form);
  } else {
    CrossNodes(call);
  }
  Release(call);
}

void SharedCollective::Join(Group& group, const Call& call) {
  Begin(group, call);
  Copy(group.seat.slot(group.place), call.own, call.bytes);
  const int missing = group.seat.Arrive();
  if (missing == 0) {
    RingOthers(group);
  } else {
    if (missing == 1 && !group.all_sum) group.bells[0]->Ring();
    Await(group, 0, call);
  }
  if (group.all_sum) return Sum(group, group.seat.slot(0), call);
  Copy(call.result, group.seat.slot(0), call.bytes);
}

[[gnu::noinline]] void SharedCollective::CrossNodes(Call call) {
  CollectiveCall among(call.form, call.kind, *comm_);
  if (call.bytes == 0) {
    ops::coll::BarrierAmongLeaders(among.builder());
  } else {
    const auto sum =
        ops::coll::Items::Of(ops::Buffer::InRank(call.result, 0), call.bytes / call.count);
    ops::coll::AllreduceAmongLeaders(among.builder(), call.reduction, sum, sum, call.count);
  }
  try {
    among.Finish();
  } catch (const Error& error) {
    // The others hear of a loss or a revocation themselves, but not of counts that disagree.
    if (error.code() == ErrorClass::kTruncate || error.code() == ErrorClass::kCount) Release(call);
    throw;
  }
}

void SharedCollective::Release(const Call& call) {
  for (auto group = headed_.rbegin(); group != headed_.rend(); ++group) {
    Copy(group->seat.slot(0), call.result, call.bytes);
    group->seat.Arrive();
    RingOthers(*group);
  }
}

void SharedCollective::Await(const Group& group, int missing, const Call& call) {
  Driver().WaitUntil(
      [&] { return group.seat.Lacks(missing) || (Troubled() && HealthOf(*comm_).IsDisrupted()); },
      [&](ops::WaitRecord& record) {
        record.in_shared_collective = true;
        record.collective = {
            comm_->context(),
            ops::coll::CollectiveTag(call.kind, 0, state_->Sequence(call.form), call.form),
            call.bytes};
      });
  if (!group.seat.Lacks(missing)) RequireIntact();
}

// A member that was lost cannot have finished a call whose group is not full, so there is no need
// to wait until its loss is overdue. A rank that has left one early must never touch the groups
// again.
void SharedCollective::RequireIntact() const {
  if (Troubled()) [[unlikely]] {
    HealthOf(*comm_).RequireIntact();
  }
}

void SharedCollective::Begin(Group& group, const Call& call) {
  const int64_t purpose =
      ops::coll::CollectiveTag(call.kind, static_cast<int>(call.reduction.op), 0, call.form);
  group.seat.Begin(static_cast<uint32_t>(purpose), call.bytes);
}

// From left to right, as a schedule's tree does.
void SharedCollective::Sum(const Group& group, const void* first, const Call& call) {
  for (uint32_t place = 1; call.bytes != 0 && place < group.bells.size(); ++place) {
    ops::Reduce(call.reduction, std::exchange(first, call.result), group.seat.slot(place),
                call.result, call.count);
  }
}

void SharedCollective::RingOthers(const Group& group) {
  for (uint32_t place = 0; place < group.bells.size(); ++place) {
    if (place != group.place) group.bells[place]->Ring();
  }
}

}  // namespace mpid::lib
