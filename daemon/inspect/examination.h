// Finds this node's answer to one question about the job, without holding up the supervisor.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "daemon/data_plane/data_plane.h"
#include "daemon/inspect/endpoint_reader.h"
#include "daemon/worker/launch/rank.h"
#include "daemon/worker/tree/link.h"
#include "os/event_loop.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::daemon {

// This node's share of the job, as it is at any moment.
struct Scene {
  // Null if the rank is not here, or no longer.
  ops::Endpoint* EndpointOf(ops::ProcessId process) const;

  os::EventLoop& loop;
  const v1::Assignment& job;
  const std::vector<uint32_t>& data_nodes;  // The job's numbers for the data plane's nodes.
  std::function<DataPlane*()> data_plane;   // Null if there is none.
  std::function<void(const std::function<void(Rank&)>&)> for_each_rank;
  std::function<void(const v1::Report&)> report;
  std::function<v1::NodeStatus()> status;
  std::function<void()> flush_trace;
};

class Examination {
 public:
  // `on_done` may not destroy this.
  Examination(const Scene& scene, v1::Question question,
              std::function<void(v1::NodeFindings)> on_done);

  void Start();

 private:
  struct Subject {
    ops::ProcessId process;
    v1::RankFindings* findings;  // Null if it was not asked about.
    Reading reading = Reading::kBusy;
    int summonses = 0;
    bool settled = false;  // It stirs, but has been read for the last time.
    std::map<uint16_t, uint64_t> samples_in_call;
    Received received;  // When the sample began.
  };

  void List(Rank& rank);
  void ReadAllQueues(int tries_left);
  void NoteRest();
  void ListTraffic();
  void Sample();
  void EndSample();
  void TakeStacks();
  void Finish();

  const Scene& scene_;
  const v1::Question question_;
  std::function<void(v1::NodeFindings)> on_done_;
  const os::EventLoop::Clock::time_point began_ = os::EventLoop::Clock::now();
  v1::NodeFindings findings_;
  std::vector<Subject> subjects_;
  os::Subscription timer_;
  Link tracer_;
  std::optional<KillSwitch> tracer_switch_;
};

}  // namespace mpid::daemon
