#include "clientlib/fault/recovery.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "clientlib/comm/derive.h"
#include "clientlib/comm/health.h"
#include "clientlib/runtime/runtime.h"
#include "ops/endpoint/ballot.h"

namespace mpid::lib {
namespace {

using ops::Ballot;

// Complete when the worker has answered, and this rank has heard of the losses in the answer.
class BallotRequest : public Request {
 public:
  BallotRequest(Comm& comm, Ballot::Motion motion, int flags = 0)
      : Request(&comm), ballot_(*RankPool().New<Ballot>(motion, comm.context())) {
    ReadNotices();
    ListMembers(comm);
    if (motion == Ballot::Motion::kAgree) ballot_.sequence = HealthOf(comm).NextAgreement();
    ballot_.inter = comm.is_inter();
    ballot_.second_side = comm.is_inter() && !comm.is_first_side();
    ballot_.flags = static_cast<uint32_t>(flags);
    Job().CastBallot(shm::RefTo(&ballot_).offset());
  }
  ~BallotRequest() override {
    RankPool().DeleteArray(ballot_.members.get(), ballot_.member_count);
    RankPool().Delete(&ballot_);
  }

  void Describe(Status& /*status*/) override {
    if (ballot_.refused) {
      FailOn(source(), ErrorClass::kUnsupportedOperation,
             "comm has processes of another job, which was started by another mpiexec");
    }
  }

 protected:
  const Ballot& ballot() const { return ballot_; }
  // The local group comes first.
  std::span<Ballot::Member> members() const {
    return {ballot_.members.get(), ballot_.member_count};
  }

 private:
  void ListMembers(Comm& comm) {
    ballot_.member_count = comm.size() + (comm.is_inter() ? comm.peer_count() : 0);
    ballot_.members = shm::RefTo(RankPool().NewArray<Ballot::Member>(ballot_.member_count));
    Health& health = HealthOf(comm);
    const std::span<const ops::ProcessId> listed =
        std::span(health.failed()).first(health.acknowledged());
    const std::set<ops::ProcessId> acknowledged(listed.begin(), listed.end());
    for (int place = 0; Ballot::Member & member : members()) {
      member.process = place < comm.size() ? comm.group()[place] : comm.peer(place - comm.size());
      member.lost = IsKnownLost(member.process);
      member.acknowledged = acknowledged.contains(member.process);
      ++place;
    }
  }

  bool PollComplete() override {
    if (!ballot_.IsAnswered()) return false;
    for (; heard_of_ < members().size(); ++heard_of_) {
      const Ballot::Member& member = members()[heard_of_];
      if (member.lost && !IsKnownLost(member.process)) return false;
    }
    return true;
  }

  Ballot& ballot_;
  size_t heard_of_ = 0;
};

class AgreeRequest final : public BallotRequest {
 public:
  AgreeRequest(Comm& comm, int* flags)
      : BallotRequest(comm, Ballot::Motion::kAgree, *flags), flags_(flags) {}

  void Describe(Status& status) override {
    BallotRequest::Describe(status);
    *flags_ = static_cast<int>(ballot().flags);
    if (ballot().unacknowledged) {
      FailOn(source(), ErrorClass::kProcFailed,
             "a process has failed, and not all of the others have acknowledged that");
    }
  }

 private:
  int* flags_;
};

class ShrinkRequest final : public BallotRequest {
 public:
  explicit ShrinkRequest(Comm& comm) : BallotRequest(comm, Ballot::Motion::kAgree) {
    // Not as one of the numbered children: ranks that saw errors have made different numbers.
    const ops::Context context =
        ContextDigest(comm.context()).Add("shrink").Add(ballot().sequence).context();
    shrunk_ = ChildOf(comm, context, Group::OnlySelf(comm.session()));
  }

  const RefPtr<Comm>& shrunk() const { return shrunk_; }

  void Describe(Status& status) override {
    BallotRequest::Describe(status);
    if (filled_) return;
    const auto& comm = static_cast<const Comm&>(*source());
    const auto size = static_cast<size_t>(comm.size());
    const RefPtr<Group> remote = comm.is_inter() ? Survivors(members().subspan(size)) : nullptr;
    if (remote && remote->size() == 0) {
      FailOn(source(), ErrorClass::kProcFailed, "every process of the remote group has failed");
    }
    shrunk_->Regroup(Survivors(members().first(size)), remote);
    filled_ = true;
  }

 private:
  RefPtr<Group> Survivors(std::span<const Ballot::Member> group) const {
    std::vector<ops::ProcessId> alive;
    for (const Ballot::Member& member : group) {
      if (!member.lost) alive.push_back(member.process);
    }
    return Group::Of(alive, shrunk_->session());
  }

  RefPtr<Comm> shrunk_;
  bool filled_ = false;
};

}  // namespace

void CommRevoke(Comm& comm) {
  if (HealthOf(comm).revoked()) return;
  Await(*MakeRef<BallotRequest>(comm, Ballot::Motion::kRevoke));
  RevokeHere(comm.context());
}

bool CommIsRevoked(Comm& comm) {
  ReadNotices();
  return HealthOf(comm).revoked();
}

RefPtr<Group> CommGetFailed(Comm& comm) {
  ReadNotices();
  return Group::Of(HealthOf(comm).failed(), comm.session());
}

int CommAckFailed(Comm& comm, int count) {
  if (count < 0) Fail(ErrorClass::kArg, "num_to_ack is %d; it cannot be negative", count);
  ReadNotices();
  HealthOf(comm).Acknowledge(static_cast<size_t>(count));
  return static_cast<int>(HealthOf(comm).acknowledged());
}

RefPtr<Group> CommGetAcknowledged(Comm& comm) {
  std::vector<ops::ProcessId> processes = HealthOf(comm).failed();
  processes.resize(HealthOf(comm).acknowledged());
  return Group::Of(processes, comm.session());
}

RefPtr<Request> StartAgree(Comm& comm, int* flags) {
  if (flags == nullptr) Fail(ErrorClass::kArg, "flag is null");
  return MakeRef<AgreeRequest>(comm, flags);
}

RefPtr<Request> StartShrink(Comm& comm, RefPtr<Comm>& shrunk) {
  RefPtr<ShrinkRequest> request = MakeRef<ShrinkRequest>(comm);
  shrunk = request->shrunk();
  return request;
}

}  // namespace mpid::lib
