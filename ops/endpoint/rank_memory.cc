#include "ops/endpoint/rank_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <vector>

namespace mpid::ops {
namespace {

using Transfer = decltype(&process_vm_readv);

// One call moves at most 2 GiB less a page, in at most IOV_MAX pieces.
constexpr uint64_t kMostBytesPerCall = uint64_t{1} << 30;
constexpr size_t kPiecesPerCall = 512;
// The kernel takes as long over each piece as it takes to copy about this many bytes.
constexpr uint64_t kPieceCostInBytes = 1024;

iovec Remote(uint64_t address, uint64_t bytes) {
  return {reinterpret_cast<void*>(address), bytes};  // NOLINT(performance-no-int-to-ptr)
}

// A short count means that the rest is out of reach.
bool Move(Transfer transfer, pid_t pid, std::span<std::byte> local, std::span<const iovec> remote) {
  const iovec here{local.data(), local.size()};
  return transfer(pid, &here, 1, remote.data(), remote.size(), 0) ==
         static_cast<ssize_t>(local.size());
}

bool MoveRun(Transfer transfer, pid_t pid, std::span<std::byte> local, uint64_t address) {
  for (uint64_t done = 0; done < local.size(); done += kMostBytesPerCall) {
    const uint64_t bytes = std::min(local.size() - done, kMostBytesPerCall);
    const iovec there = Remote(address + done, bytes);
    if (!Move(transfer, pid, local.subspan(done, bytes), {&there, 1})) return false;
  }
  return true;
}

// Reads pieces that lie close together as one run, holes and all. False if they do not, or if a
// hole is not mapped.
bool ReadWithHoles(pid_t pid, std::span<std::byte> out, uint64_t origin,
                   std::span<const Piece> pieces) {
  int64_t low = pieces.front().displacement;
  int64_t high = low;
  for (const Piece& piece : pieces) {
    low = std::min(low, piece.displacement);
    high = std::max(high, piece.displacement + static_cast<int64_t>(piece.bytes));
  }
  const auto length = static_cast<uint64_t>(high - low);
  if (length > pieces.size() * kPieceCostInBytes) return false;
  thread_local std::vector<std::byte> run;
  if (run.size() < length) run.resize(length);
  if (!MoveRun(process_vm_readv, pid, {run.data(), length}, origin + static_cast<uint64_t>(low))) {
    return false;
  }
  std::byte* to = out.data();
  for (const Piece& piece : pieces) {
    CopyBytes(to, run.data() + (piece.displacement - low), piece.bytes);
    to += piece.bytes;
  }
  return true;
}

bool MoveBuffer(Transfer transfer, pid_t pid, std::span<std::byte> local, const Buffer& buffer,
                uint64_t offset) {
  if (local.empty()) return true;
  if (pid < 0) return false;
  if (!buffer.layout) return MoveRun(transfer, pid, local, buffer.address + offset);
  Cursor cursor(*buffer.layout, offset);
  std::array<Piece, kPiecesPerCall> pieces;
  std::array<iovec, kPiecesPerCall> remote;
  while (!local.empty()) {
    const size_t count = cursor.Next(pieces, std::min<uint64_t>(local.size(), kMostBytesPerCall));
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; ++i) {
      remote[i] =
          Remote(buffer.address + static_cast<uint64_t>(pieces[i].displacement), pieces[i].bytes);
      bytes += pieces[i].bytes;
    }
    const bool moved =
        (transfer == process_vm_readv &&
         ReadWithHoles(pid, local.first(bytes), buffer.address, {pieces.data(), count})) ||
        Move(transfer, pid, local.first(bytes), {remote.data(), count});
    if (!moved) return false;
    local = local.subspan(bytes);
  }
  return true;
}

}  // namespace

bool RankMemory::ReadAcross(const Buffer& buffer, uint64_t offset, std::span<std::byte> out) const {
  return MoveBuffer(process_vm_readv, pid_, out, buffer, offset);
}

bool RankMemory::WriteAcross(const Buffer& buffer, uint64_t offset,
                             std::span<const std::byte> in) const {
  // An iovec is not const even when it is only read.
  return MoveBuffer(process_vm_writev, pid_, {const_cast<std::byte*>(in.data()), in.size()}, buffer,
                    offset);
}

}  // namespace mpid::ops
