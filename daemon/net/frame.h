// Records as they cross the network: each in a frame, and many frames in a batch.
//
//   batch: | from, to, kind, size | record | from, to, kind, size | record | ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "daemon/net/transport.h"
#include "ops/endpoint/records.h"
#include "ops/names.h"

namespace mpid::daemon {

struct Frame {
  ops::ProcessId from;
  ops::ProcessId to;
  ops::RecordKind kind;
  std::span<const std::byte> body;  // The record's bytes past its first word.
};

void AppendFrame(const Frame& frame, Batch& batch);

// Takes one off the front. Throws std::runtime_error unless it is a whole record of a known kind.
// What the record says is believed: its sender has shown the job's secret.
Frame TakeFrame(std::span<const std::byte>& batch);

}  // namespace mpid::daemon
