#include "clientlib/comm/health.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

struct ContextOrder {
  bool operator()(const ops::Context& left, const ops::Context& right) const {
    return std::tie(left.creator, left.serial) < std::tie(right.creator, right.serial);
  }
};

struct Knowledge {
  std::vector<ops::ProcessId> losses;  // In the order of their notices.
  std::set<ops::ProcessId> lost;
  std::vector<ops::ProcessId> overdue;
  // A communicator may be revoked before this rank has made it.
  std::set<ops::Context, ContextOrder> revoked;
  std::set<Health*> followers;
};

// Never destroyed, as the runtime is not.
Knowledge& Known() {
  static auto& knowledge = *new Knowledge;
  return knowledge;
}

bool Has(const Comm& comm, ops::ProcessId process) {
  return comm.group().RankOf(process) != kUndefined || comm.peers().RankOf(process) != kUndefined;
}

bool Has(const ops::Members& members, ops::ProcessId process) {
  for (int rank = 0; rank < members.size; ++rank) {
    if (members[rank] == process) return true;
  }
  return false;
}

// Every communicator has a label.
void BanCollectivesWith(ops::ProcessId process) {
  for (auto label = Driver().endpoint().debug_state.labels.first(); label; label = label->next) {
    if (Has(label->group, process) || Has(label->remote, process)) {
      Driver().Ban(label->context, ops::Fault::kLost);
    }
  }
}

[[noreturn]] void FailRevoked(ErrorSource* source) {
  FailOn(source, ErrorClass::kRevoked, "the communicator has been revoked");
}

}  // namespace

void HearNotice(const ops::Notice& notice) {
  switch (notice.kind) {
    case ops::Notice::Kind::kLost:
      Known().lost.insert(notice.process);
      Known().losses.push_back(notice.process);
      break;
    case ops::Notice::Kind::kOverdue:
      Known().overdue.push_back(notice.process);
      BanCollectivesWith(notice.process);
      break;
    case ops::Notice::Kind::kRevoked:
      RevokeHere(notice.context);
      break;
  }
}

void ReadNotices() {
  Driver().Settle();
  Driver().CatchUp();
}

bool IsKnownLost(ops::ProcessId process) { return Known().lost.contains(process); }

void RevokeHere(ops::Context context) {
  if (!Known().revoked.insert(context).second) return;
  Driver().Ban(context, ops::Fault::kRevoked);
  for (const Health* follower : Known().followers) {
    if (follower->parent_ == context) RevokeHere(follower->comm_.context());
  }
}

void BanIfIncomplete(const Comm& comm) {
  const std::vector<ops::ProcessId>& overdue = Known().overdue;
  if (std::any_of(overdue.begin(), overdue.end(),
                  [&comm](ops::ProcessId process) { return Has(comm, process); })) {
    Driver().Ban(comm.context(), ops::Fault::kLost);
  }
}

Health::~Health() {
  if (parent_) Known().followers.erase(this);
}

bool Health::revoked() const { return Known().revoked.contains(comm_.context()); }

const std::vector<ops::ProcessId>& Health::failed() {
  for (const auto& losses = Known().losses; losses_seen_ < losses.size(); ++losses_seen_) {
    if (Has(comm_, losses[losses_seen_])) failed_.push_back(losses[losses_seen_]);
  }
  return failed_;
}

void Health::RequireIntact() {
  if (revoked()) FailRevoked(nullptr);
  if (!failed().empty()) FailLost(failed_.front());
}

void Health::Acknowledge(size_t count) {
  acknowledged_ = std::max(acknowledged_, std::min(count, failed().size()));
}

bool Health::SuspendsWildcards() {
  for (size_t i = acknowledged_; i < failed().size(); ++i) {
    if (comm_.peers().RankOf(failed_[i]) != kUndefined) return true;
  }
  return false;
}

void Health::RevokeWith(const Comm& parent) {
  parent_ = parent.context();
  Known().followers.insert(this);
  if (Known().revoked.contains(*parent_)) RevokeHere(comm_.context());
}

void RequireUnrevoked(Comm& comm) {
  if (!Troubled()) return;
  Driver().CatchUp();
  if (HealthOf(comm).revoked()) FailRevoked(nullptr);
}

void FailInterrupted(const ops::Operation& operation, ErrorSource* source) {
  if (operation.fault == ops::Fault::kRevoked) FailRevoked(source);
  if (operation.kind == ops::OperationKind::kSchedule) {
    FailOn(source, ErrorClass::kProcFailed, "a process of the communicator has failed");
  }
  // A receive from any source learns its peer with the match.
  const bool matched =
      operation.kind == ops::OperationKind::kReceive && operation.phase != ops::Phase::kUnmatched;
  FailLost(matched ? operation.link->peer : operation.peer, source);
}

void FailLost(ops::ProcessId process, ErrorSource* source) {
  FailOn(source, ErrorClass::kProcFailed, "rank %u of %s has failed", process.rank,
         process.world == Self().world ? "MPI_COMM_WORLD" : "another world");
}

}  // namespace mpid::lib
