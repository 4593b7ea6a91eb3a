#include "daemon/worker/faults/fault_agent.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "daemon/worker/faults/process_runs.h"
#include "ops/endpoint/records.h"
#include "shm/fence.h"
#include "shm/segment.h"

namespace mpid::daemon {
namespace {

using ops::Ballot;
using ops::Notice;

// From a loss to its being overdue.
constexpr std::chrono::milliseconds kGrace(300);

template <typename T>
std::string BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Empty if they are not all in the segment.
template <typename T>
std::span<T> ArrayAt(uint64_t link, uint64_t count) {
  const uint64_t size = shm::Segment::Current().size();
  if (link % alignof(T) != 0 || link > size || count > (size - link) / sizeof(T)) return {};
  return {shm::Ref<T>(link).get(), count};
}

template <typename Predicate>
ProcessRuns RunsOfThose(std::span<const Ballot::Member> members, Predicate wanted) {
  std::vector<ops::ProcessId> processes;
  for (const Ballot::Member& member : members) {
    if (std::invoke(wanted, member)) processes.push_back(member.process);
  }
  return RunsOf(std::move(processes));
}

}  // namespace

FaultAgent::FaultAgent(os::EventLoop& loop, DataPlane& data_plane,
                       std::function<void(const v1::FaultReport&)> report)
    : loop_(loop), data_plane_(data_plane), site_(data_plane.site()), report_(std::move(report)) {}

void FaultAgent::Bury(ops::ProcessId rank) {
  if (!site_.node().IsLocal(rank)) return;
  data_plane_.Bury(rank);
  Lose({rank});
}

void FaultAgent::OnNodeLost(uint32_t node) {
  data_plane_.Sever(node);
  lost_nodes_.insert(node);
  Lose({site_.node().FileServerOf(node)});
  LoseRanksOfLostNodes();
}

void FaultAgent::OnJobLost(uint32_t job) {
  const ops::Node& node = site_.node();
  std::vector<ops::ProcessId> processes;
  node.worlds.ForEach([&](const ops::World& world) {
    const uint32_t id = world.id.load(std::memory_order_relaxed);  // Only this thread changes it.
    for (uint32_t rank = 0; world.job == job && rank < world.size; ++rank) {
      processes.insert(processes.end(), {{id, rank}, node.FileServerFor({id, rank})});
    }
  });
  Lose(processes);
}

void FaultAgent::OnNewWorld() {
  if (news_.empty()) return;
  LoseRanksOfLostNodes();
  Broadcast();
}

// The first worker is told which they are, since it may have no data plane.
void FaultAgent::LoseRanksOfLostNodes() {
  const ops::Node& node = site_.node();
  std::vector<ops::ProcessId> ranks;
  node.worlds.ForEach([&](const ops::World& world) {
    // Relaxed: only this thread changes it.
    const uint32_t id = world.id.load(std::memory_order_relaxed);
    for (uint32_t rank = 0; rank < world.size; ++rank) {
      if (lost_nodes_.contains(node.NodeOf({id, rank}))) ranks.push_back({id, rank});
    }
  });
  Lose(ranks);
  v1::FaultReport report;
  *report.mutable_casualties()->mutable_processes() = RunsOf(std::move(ranks));
  report_(report);
}

void FaultAgent::Lose(const std::vector<ops::ProcessId>& processes) {
  std::vector<Notice> overdue;
  for (const ops::ProcessId process : processes) {
    if (!lost_.insert(process).second) continue;
    news_.push_back({.kind = Notice::Kind::kLost, .process = process});
    overdue.push_back({.kind = Notice::Kind::kOverdue, .process = process});
  }
  Broadcast();
  graces_.push_back(loop_.After(kGrace, [this, overdue] {
    news_.insert(news_.end(), overdue.begin(), overdue.end());
    Broadcast();
    graces_.pop_front();
  }));
}

void FaultAgent::Broadcast() {
  const auto update = [this](ops::Endpoint& endpoint) {
    for (size_t& told = readers_[endpoint.self].told; told < news_.size(); ++told) {
      Tell(endpoint, news_[told]);
    }
  };
  const ops::Node& node = site_.node();
  node.ForEachEndpoint(update);
  update(*node.EndpointOf(node.FileServerOf(node.options.node)));
}

void FaultAgent::Tell(ops::Endpoint& endpoint, const Notice& notice) {
  if (lost_.contains(endpoint.self)) return;
  ops::Channel*& channel = readers_[endpoint.self].channel;
  if (channel == nullptr) channel = pool_.New<ops::Channel>(endpoint.self, endpoint.self);
  auto& record = *reinterpret_cast<ops::NoticeRecord*>(
      channel->queue.Reserve(pool_, sizeof(ops::NoticeRecord), tuning::kSmallestChunk));
  record.notice = notice;
  channel->queue.Publish(static_cast<uint8_t>(ops::NoticeRecord::kKind), sizeof record);
  site_.Announce(endpoint.mailbox, *channel);
  // Others may be waiting for a lock or a send that this frees, while the rank computes.
  site_.Summon(endpoint.mailbox);
}

void FaultAgent::TakeBallot(ops::ProcessId voter, uint64_t link) {
  const std::span<Ballot> found = ArrayAt<Ballot>(link, 1);
  if (found.empty()) return;
  Ballot& ballot = found[0];
  const Cast cast{voter, &ballot,
                  ArrayAt<Ballot::Member>(ballot.members.offset(), ballot.member_count)};
  ballot.refused = !std::all_of(cast.members.begin(), cast.members.end(), [this](const auto& one) {
    return site_.node().IsOfThisJob(one.process);
  });
  if (ballot.refused) return Answer(cast);

  const ProcessRuns members = RunsOfThose(cast.members, [](const Ballot::Member&) { return true; });
  v1::FaultReport report;
  if (ballot.motion == Ballot::Motion::kRevoke) {
    report.mutable_revocation()->set_context(BytesOf(ballot.context));
    *report.mutable_revocation()->mutable_members() = members;
    report_(report);
    return Answer(cast);
  }
  v1::Ballot& sent = *report.mutable_ballot();
  sent.set_topic(BytesOf(ballot.context) + BytesOf(ballot.sequence));
  sent.set_world(voter.world);
  sent.set_rank(voter.rank);
  sent.set_second_side(ballot.second_side);
  sent.set_flags(ballot.flags);
  *sent.mutable_members() = members;
  *sent.mutable_known_lost() = RunsOfThose(cast.members, &Ballot::Member::lost);
  *sent.mutable_acknowledged() = RunsOfThose(cast.members, &Ballot::Member::acknowledged);
  undecided_.emplace(sent.topic(), cast);
  report_(report);
}

void FaultAgent::OnRevocation(const v1::Revocation& revocation) {
  Notice notice{.kind = Notice::Kind::kRevoked};
  if (revocation.context().size() != sizeof notice.context) return;
  std::memcpy(&notice.context, revocation.context().data(), sizeof notice.context);
  for (const ops::ProcessId member : ProcessesIn(revocation.members())) {
    if (site_.node().IsLocal(member)) Tell(*site_.node().EndpointOf(member), notice);
  }
}

void FaultAgent::OnVerdict(const v1::Verdict& verdict) {
  const std::vector<ops::ProcessId> lost = ProcessesIn(verdict.lost());
  while (const auto entry = undecided_.extract(verdict.topic())) {
    const Cast& cast = entry.mapped();
    // Its memory may have gone with its world.
    if (!site_.node().IsLocal(cast.voter)) continue;
    Ballot& ballot = *cast.ballot;
    for (Ballot::Member& member : cast.members) {
      member.lost = std::binary_search(lost.begin(), lost.end(), member.process);
    }
    const bool hears_second_side = ballot.inter && !ballot.second_side;
    ballot.flags = hears_second_side ? verdict.second_side_flags() : verdict.first_side_flags();
    ballot.unacknowledged = verdict.unacknowledged();
    Answer(cast);
  }
}

void FaultAgent::Answer(const Cast& cast) const {
  cast.ballot->answered.store(true, std::memory_order_release);  // Pairs with IsAnswered.
  shm::FullFence();                                              // Pairs with Doorbell::Arm.
  site_.node().EndpointOf(cast.voter)->mailbox.rank_bell.Ring();
}

}  // namespace mpid::daemon
