// Turns one rank's operations into what the program knows them as: communicators by name, peers by
// rank, and collectives in the place of their messages.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ops/endpoint/node.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::daemon {

// Nothing for a file server, or a process of another job.
std::optional<v1::Process> RankOfThisJob(const ops::Node& node, ops::ProcessId process);

class Translator {
 public:
  Translator(const ops::Node& node, const ops::Endpoint& endpoint);

  // Whether the program's own sends and receives use it.
  static bool IsOfProgram(ops::Context context);

  // It trusts no link in the operation. A schedule gets its processes from AddStep.
  v1::Operation Describe(const ops::Operation& operation) const;
  void AddStep(const ops::Operation& step, v1::Operation& collective) const;
  v1::Operation Describe(const ops::Message& message) const;
  v1::Operation Describe(const ops::WaitRecord::SharedCollective& collective) const;
  // Of which nothing is known.
  v1::Operation DescribeRequest() const;

 private:
  const ops::Label* CommunicatorOf(ops::Context context) const;
  void SetKey(const ops::MatchKey& key, v1::Operation& described) const;
  void AddProcess(std::optional<ops::ProcessId> process, v1::Operation& described) const;
  bool HasStrangers(const ops::Label& communicator) const;
  bool KnowsStrangers() const;
  bool IsAt(ops::ProcessId process, const ops::WaitRecord::SharedCollective& collective) const;

  const ops::Node& node_;
  const ops::ProcessId self_;
  std::map<std::string, ops::Label> communicators_;  // By context.
  std::map<uint64_t, std::string> request_names_;    // By their operations' places.
  mutable std::map<const ops::Label*, bool> has_strangers_;
};

}  // namespace mpid::daemon
