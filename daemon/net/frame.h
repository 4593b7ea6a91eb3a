// Records as they cross the network: each in a frame, and many frames in a batch.
//
//   batch: | from, to, kind, size | record | from, to, kind, size | record | ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "daemon/net/transport.h"
#include "ops/endpoint/node.h"
#include "ops/endpoint/records.h"
#include "ops/names.h"

namespace mpid::daemon {

struct Frame {
  ops::ProcessId from;
  ops::ProcessId to;
  ops::RecordKind kind;
  std::span<const std::byte> body;  // The record's bytes past its first word.
};

// What a frame or a cell adds to the count of bytes that have crossed the network.
uint64_t BytesInFrame(uint64_t record_bytes);
Frame FrameOf(ops::ProcessId from, ops::ProcessId to, const shm::Record& record);
// `bytes` lie in the cell.
inline Block BlockIn(const ops::Cell& cell, std::span<std::byte> bytes) {
  return {bytes, cell.pool->IsInArena(cell) ? cell.pool->arena() : std::span<std::byte>()};
}
// Throws std::runtime_error unless so many bytes are one whole record of a known kind.
void CheckRecord(const shm::Record& record, uint64_t bytes);

void AppendFrame(const Frame& frame, Batch& batch);

// Takes one off the front. Throws std::runtime_error unless it is a whole record of a known kind.
// What the record says is checked by its addressee (ops/engine/record_check.h).
Frame TakeFrame(std::span<const std::byte>& batch);

// Whether a name that may be anything can be that of a process at `node`. That of a world which is
// not known yet, or no longer, can be anywhere.
inline bool MayBeAt(const ops::Node& own, ops::ProcessId process, uint32_t node) {
  if (!own.IsPossible(process)) return false;
  const uint32_t found = own.NodeOf(process);
  return found == node || found == ops::Node::kNowhere;
}

}  // namespace mpid::daemon
