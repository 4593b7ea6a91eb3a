// Puts a question to the job's workers, through their tree, and gathers the answers. Any worker may
// ask, and each answers for its own node.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "daemon/worker/examination.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class Inquiries {
 public:
  using OnFindings = std::function<void(v1::Findings)>;

  explicit Inquiries(const Scene& scene) : scene_(scene) {}

  // Of all nodes, or of one. A node that does not answer in time has an error in the findings.
  void Ask(const v1::Question& question, std::optional<uint32_t> node, OnFindings on_findings);
  // Takes another node's question, or its answer.
  void Obey(const v1::Order& order);
  // The job has gone on without this node, so nobody is to wait for its answers.
  void Forget(uint32_t node) { lost_.insert(node); }

 private:
  struct Asked {
    OnFindings on_findings;
    std::map<uint32_t, v1::NodeFindings> answers;
    std::set<uint32_t> awaited;
    Subscription patience;
  };

  void Examine(const v1::Inquiry& inquiry);
  void Take(uint64_t id, v1::NodeFindings answer);
  void Finish(uint64_t id);

  const Scene& scene_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Asked> asked_;
  std::map<uint64_t, Examination> examinations_;
  std::set<uint32_t> lost_;
};

}  // namespace mpid::daemon
