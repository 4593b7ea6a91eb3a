// This node's agent in matters of faults. It passes its ranks' revocations and votes up to the
// first worker's arbiter, and tells its ranks of losses, revocations and verdicts.
//
// Word of a lost rank comes through the data plane, behind all that the rank had sent. Word of a
// lost node comes from the first worker, and nothing is taken from that node afterwards.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "ops/endpoint/ballot.h"
#include "ops/endpoint/node.h"
#include "os/event_loop.h"
#include "proto/v1/faults.pb.h"

namespace mpid::daemon {

// Nodes are numbered as the data plane does.
class FaultAgent {
 public:
  FaultAgent(os::EventLoop& loop, DataPlane& data_plane,
             std::function<void(const v1::FaultReport&)> report);

  // Does nothing for a rank of another node.
  void Bury(ops::ProcessId rank);
  void OnRankLost(ops::ProcessId rank) { Lose({rank}); }
  void OnNodeLost(uint32_t node);
  // Another job, which ranks here are connected to.
  void OnJobLost(uint32_t job);
  // A world has begun here. Its ranks learn of earlier losses, and it may have ranks on lost nodes.
  void OnNewWorld();

  // `link` comes from the rank, and may be anything.
  void TakeBallot(ops::ProcessId voter, uint64_t link);
  void OnRevocation(const v1::Revocation& revocation);
  void OnVerdict(const v1::Verdict& verdict);

 private:
  struct Reader {
    ops::Channel* channel = nullptr;
    size_t told = 0;  // Of `news_`.
  };
  struct Cast {
    ops::ProcessId voter;
    ops::Ballot* ballot;
    std::span<ops::Ballot::Member> members;
  };

  void Lose(const std::vector<ops::ProcessId>& processes);
  void LoseRanksOfLostNodes();
  void Broadcast();
  void Tell(ops::Endpoint& endpoint, const ops::Notice& notice);
  void Answer(const Cast& cast) const;

  os::EventLoop& loop_;
  DataPlane& data_plane_;
  const ops::Site& site_;
  std::function<void(const v1::FaultReport&)> report_;
  shm::Pool pool_;
  std::set<ops::ProcessId> lost_;
  std::set<uint32_t> lost_nodes_;
  std::vector<ops::Notice> news_;  // What every endpoint is told, also one that is made later.
  std::map<ops::ProcessId, Reader> readers_;
  std::list<os::Subscription> graces_;
  std::multimap<std::string, Cast> undecided_;  // By topic.
};

}  // namespace mpid::daemon
