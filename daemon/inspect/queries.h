// Puts a question to the job's workers, through their tree, and gathers the answers. Any worker may
// ask, and each answers for its own node.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "daemon/inspect/examination.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class Queries {
 public:
  using OnFindings = std::function<void(v1::Findings)>;
  using OnStatus = std::function<void(const v1::NodeStatus&)>;

  explicit Queries(const Scene& scene) : scene_(scene) {}

  // Of all nodes, or of one. A node that does not reply in time has an error in the findings.
  void Examine(const v1::Question& question, std::optional<uint32_t> node, OnFindings on_findings);
  // This node's status, with those of the others if mpid cannot ask their daemons.
  void GatherStatus(OnStatus on_status);
  // Takes another node's query, or its reply.
  void Obey(const v1::Order& order);
  // The job has gone on without this node, so nobody is to wait for its replies.
  void Forget(uint32_t node) { lost_.insert(node); }

 private:
  using Replies = std::map<uint32_t, v1::JobReply>;  // By node, of those that came in time.
  struct Pending {
    std::function<void(Replies&)> on_replies;
    std::set<uint32_t> awaited;
    Replies replies;
    os::Subscription timeout;
  };

  void Ask(v1::JobQuery query, std::optional<uint32_t> node, std::chrono::milliseconds timeout,
           std::function<void(Replies&)> on_replies);
  void Answer(const v1::JobQuery& query);
  void Reply(const v1::JobQuery& query, v1::JobReply reply);
  void Take(v1::JobReply reply);
  void Finish(uint64_t id);

  const Scene& scene_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Pending> pending_;
  std::map<uint64_t, Examination> examinations_;
  std::set<uint32_t> lost_;
};

}  // namespace mpid::daemon
