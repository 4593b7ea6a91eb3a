#include "daemon/net/ucx/header.h"

namespace mpid::daemon::ucx {
namespace {

// What the data's tag covers too. Nothing for a batch, whose header has no more.
std::span<const std::byte> Shown(const Header& header, size_t size, std::array<uint64_t, 3>& room) {
  room = {size, header.label[0], header.label[1]};
  return Header::IsForBlock(size) ? crypto::BytesOf(room) : std::span<const std::byte>();
}

}  // namespace

bool Header::IsForBlock(size_t size) { return size >= kBlockHeaderBytes; }

std::span<std::byte> Header::BatchIn(size_t size) {
  return {batch.data(), IsForBlock(size) ? size - kBlockHeaderBytes : 0};
}

void Header::Seal(crypto::Cipher& cipher, size_t size, std::span<std::byte> data) {
  std::array<uint64_t, 3> room{};
  tag = cipher.Seal(2 * sequence, Shown(*this, size, room), data);
  if (!BatchIn(size).empty()) tag_of_batch = cipher.Seal(2 * sequence + 1, {}, BatchIn(size));
}

bool Header::Open(crypto::Cipher& cipher, size_t size, std::span<const std::byte> data,
                  std::byte* to) {
  std::array<uint64_t, 3> room{};
  return sequence <= UINT64_MAX / 2 &&
         cipher.Open(2 * sequence, Shown(*this, size, room), data, to, tag) &&
         (BatchIn(size).empty() ||
          cipher.Open(2 * sequence + 1, {}, BatchIn(size), batch.data(), tag_of_batch));
}

}  // namespace mpid::daemon::ucx
