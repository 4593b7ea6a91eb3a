#include "ops/p2p/rank_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <vector>

#include "tuning/tuning.h"

namespace mpid::ops {
namespace {

using Transfer = decltype(&process_vm_readv);

// One call moves at most 2 GiB less a page, in at most IOV_MAX pieces.
constexpr uint64_t kMostBytesPerCall = uint64_t{1} << 30;
constexpr size_t kPiecesPerCall = 512;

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
  if (length > pieces.size() * tuning::kCmaPieceCost) return false;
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

bool MovePieces(Transfer transfer, pid_t pid, std::span<std::byte> local, uint64_t origin,
                std::span<const Piece> pieces) {
  if (pid < 0) return false;
  if (transfer == process_vm_readv && ReadWithHoles(pid, local, origin, pieces)) return true;
  std::array<iovec, kPiecesPerCall> remote;
  while (!pieces.empty()) {
    const size_t count = std::min(pieces.size(), kPiecesPerCall);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; ++i) {
      remote[i] = Remote(origin + static_cast<uint64_t>(pieces[i].displacement), pieces[i].bytes);
      bytes += pieces[i].bytes;
    }
    if (!Move(transfer, pid, local.first(bytes), {remote.data(), count})) return false;
    local = local.subspan(bytes);
    pieces = pieces.subspan(count);
  }
  return true;
}

bool MoveBuffer(Transfer transfer, pid_t pid, std::span<std::byte> local, const Buffer& buffer,
                uint64_t offset) {
  if (local.empty()) return true;
  if (!buffer.layout) return pid > 0 && MoveRun(transfer, pid, local, buffer.address + offset);
  Cursor cursor(*buffer.layout, offset);
  std::array<Piece, kPiecesPerCall> pieces;
  while (!local.empty()) {
    const uint64_t before = cursor.offset();
    const size_t count = cursor.Next(pieces, std::min<uint64_t>(local.size(), kMostBytesPerCall));
    const uint64_t bytes = cursor.offset() - before;
    if (!MovePieces(transfer, pid, local.first(bytes), buffer.address, {pieces.data(), count})) {
      return false;
    }
    local = local.subspan(bytes);
  }
  return true;
}

// An iovec is not const even when it is only read.
std::span<std::byte> ForIovec(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

std::byte* AddressOf(Space space, const Piece& piece) {
  return Buffer{.address = static_cast<uint64_t>(piece.displacement), .space = space}.origin();
}

}  // namespace

bool RankMemory::ReadAcross(const Buffer& buffer, uint64_t offset, std::span<std::byte> out) const {
  return MoveBuffer(process_vm_readv, pid_, out, buffer, offset);
}

bool RankMemory::WriteAcross(const Buffer& buffer, uint64_t offset,
                             std::span<const std::byte> in) const {
  return MoveBuffer(process_vm_writev, pid_, ForIovec(in), buffer, offset);
}

bool RankMemory::IsSlowToWrite(const Buffer& buffer, uint64_t offset, uint64_t bytes) const {
  if (Sees(buffer) || !buffer.layout) return false;
  // A wake-up takes about as long as copying two fragments.
  std::array<Piece, 2 * tuning::kNode.fragment / tuning::kCmaPieceCost> sample;
  const uint64_t sampled = std::min(bytes, sample.size() * tuning::kCmaPieceCost);
  return Cursor(*buffer.layout, offset).Next(sample, sampled) == sample.size();
}

bool RankMemory::Gather(Space space, std::span<const Piece> pieces,
                        std::span<std::byte> out) const {
  if (!Sees({.space = space})) return MovePieces(process_vm_readv, pid_, out, 0, pieces);
  for (const Piece& piece : pieces) {
    CopyBytes(out.data(), AddressOf(space, piece), piece.bytes);
    out = out.subspan(piece.bytes);
  }
  return true;
}

bool RankMemory::Scatter(Space space, std::span<const Piece> pieces,
                         std::span<const std::byte> in) const {
  if (!Sees({.space = space})) return MovePieces(process_vm_writev, pid_, ForIovec(in), 0, pieces);
  for (const Piece& piece : pieces) {
    CopyBytes(AddressOf(space, piece), in.data(), piece.bytes);
    in = in.subspan(piece.bytes);
  }
  return true;
}

}  // namespace mpid::ops
