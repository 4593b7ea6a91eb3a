// Puts bytes that have arrived into a receive's buffer, as they are or through a reduction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/coll/schedule.h"
#include "ops/endpoint/actor.h"

namespace mpid::ops {

// Room for this thread to stage data in, valid until it next asks for the same one of the two.
std::span<std::byte> Scratch(int which, uint64_t bytes);

// Copies a range of packed bytes between any two buffers. `access` is an Actor or a RankMemory.
template <typename Access>
bool CopyRange(Access& access, const RankMemory& memory, const Buffer& from, const Buffer& to,
               uint64_t offset, uint64_t bytes) {
  constexpr uint64_t kSlice = tuning::kNode.fragment;
  if (!from.layout && memory.Sees(from))
    return access.Write(to, offset, {from.origin() + offset, bytes});
  if (!to.layout && memory.Sees(to))
    return access.Read(from, offset, {to.origin() + offset, bytes});
  for (const uint64_t end = offset + bytes; offset < end; offset += kSlice) {
    const std::span<std::byte> slice = Scratch(0, std::min(kSlice, end - offset));
    if (!access.Read(from, offset, slice) || !access.Write(to, offset, slice)) return false;
  }
  return true;
}

// Reduces `incoming` with the step's operand into its target, all from `offset` on, in the rank.
void CombineInRank(const Schedule& schedule, const Step& step, uint64_t offset,
                   std::span<const std::byte> incoming);
// The same from anywhere. False if it was left to the rank, as a rank task of `operation`.
bool Combine(Actor& actor, Operation& operation, const Schedule& schedule, const Step& step,
             uint64_t offset, std::span<const std::byte> incoming);

// These return false if it was left to the rank, as a rank task.
bool DeliverAnywhere(Actor& actor, Operation& receive, uint64_t offset,
                     std::span<const std::byte> data);
inline bool Deliver(Actor& actor, Operation& receive, uint64_t offset,
                    std::span<const std::byte> data) {
  const Buffer& target = receive.buffer;
  if (receive.step || target.layout || !actor.memory().Sees(target)) [[unlikely]] {
    return DeliverAnywhere(actor, receive, offset, data);
  }
  CopyBytes(target.origin() + receive.skip + offset, data.data(), data.size());
  return true;
}

}  // namespace mpid::ops
