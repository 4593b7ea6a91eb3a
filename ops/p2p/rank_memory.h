// The engine's view of a rank's buffers: plain loads and stores in the rank itself, and
// process_vm_readv and process_vm_writev from any other process. The kernel may refuse those.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/buffer.h"
#include "ops/datatype/layout.h"
#include "ops/p2p/copy_bytes.h"

namespace mpid::ops {

class RankMemory {
 public:
  static RankMemory Own() { return RankMemory(kOwn); }
  static RankMemory OfProcess(pid_t pid) { return RankMemory(pid > 0 ? pid : kDenied); }
  static RankMemory Denied() { return RankMemory(kDenied); }

  // Whether Buffer::origin is usable here.
  bool Sees(const Buffer& buffer) const { return pid_ == kOwn || buffer.space == Space::kSegment; }

  // `offset` counts packed bytes. After false, any part may have been copied.
  [[nodiscard]] bool Read(const Buffer& buffer, uint64_t offset, std::span<std::byte> out) const {
    if (!Sees(buffer)) return ReadAcross(buffer, offset, out);
    if (buffer.layout) [[unlikely]] {
      Pack(*buffer.layout, buffer.origin(), offset, out.size(), out.data());
    } else {
      CopyBytes(out.data(), buffer.origin() + offset, out.size());
    }
    return true;
  }
  [[nodiscard]] bool Write(const Buffer& buffer, uint64_t offset,
                           std::span<const std::byte> in) const {
    if (!Sees(buffer)) return WriteAcross(buffer, offset, in);
    if (buffer.layout) [[unlikely]] {
      Unpack(*buffer.layout, buffer.origin(), offset, in.size(), in.data());
    } else {
      CopyBytes(buffer.origin() + offset, in.data(), in.size());
    }
    return true;
  }

  // Whether a range has so many small pieces that waking its owner would be quicker.
  bool IsSlowToWrite(const Buffer& buffer, uint64_t offset, uint64_t bytes) const;

  // As Read and Write, for pieces whose displacements are addresses in `space`.
  [[nodiscard]] bool Gather(Space space, std::span<const Piece> pieces,
                            std::span<std::byte> out) const;
  [[nodiscard]] bool Scatter(Space space, std::span<const Piece> pieces,
                             std::span<const std::byte> in) const;

 private:
  static constexpr pid_t kOwn = 0;
  static constexpr pid_t kDenied = -1;

  explicit RankMemory(pid_t pid) : pid_(pid) {}
  bool ReadAcross(const Buffer& buffer, uint64_t offset, std::span<std::byte> out) const;
  bool WriteAcross(const Buffer& buffer, uint64_t offset, std::span<const std::byte> in) const;

  pid_t pid_;
};

}  // namespace mpid::ops
