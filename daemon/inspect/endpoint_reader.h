// Reads an endpoint's waits, queues and traffic, for the worker's supervisor.
#pragma once

#include <cstdint>
#include <map>

#include "ops/endpoint/node.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::daemon {

enum class Reading : uint8_t {
  kBusy,      // Its baton is taken, so only the lengths of its match queues are known.
  kStirring,  // It has records that nobody has looked at, or has been told to wake.
  kAtRest,
};

// Fills in what the rank's threads wait for, and the first `limit` entries of its queues.
Reading ReadQueues(const ops::Node& node, ops::Endpoint& endpoint, uint32_t limit,
                   v1::RankFindings& findings);
// Whether it has threads that sleep in MPI, and all of them have for long.
bool HasStalled(const ops::Endpoint& endpoint);

// It grows whenever the rank wakes or sleeps, or anything is done for it.
uint64_t MotionOf(const ops::Endpoint& endpoint);
// Whether the progress threads sleep, with nothing left for the network.
bool ThreadsRest(const ops::Node& node);

// By sender.
using Received = std::map<ops::ProcessId, ops::Volume>;
Received ReadTraffic(const ops::Node& node, const ops::Endpoint& endpoint);

}  // namespace mpid::daemon
