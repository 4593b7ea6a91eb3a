#include "ops/datatype/signature.h"

#include <utility>

namespace mpid::ops {

std::optional<uint64_t> Signature::ScalarsIn(uint64_t bytes) const {
  if (bytes == 0) return 0;
  if (size() == 0) return std::nullopt;
  uint64_t found = 0;
  for (const Signature* level = this;;) {
    found += bytes / level->item_bytes * level->item_scalars;
    bytes %= level->item_bytes;
    if (bytes == 0) return found;
    if (!level->parts) return std::nullopt;
    for (level = level->parts->data(); bytes >= level->size(); ++level) {
      found += level->scalars();
      bytes -= level->size();
    }
  }
}

std::optional<int64_t> Signature::BytesOf(uint64_t scalars) const {
  if (size() == 0) return 0;
  Int128 bytes = 0;
  for (const Signature* level = this;;) {
    bytes += Int128{scalars / level->item_scalars} * level->item_bytes;
    scalars %= level->item_scalars;
    if (bytes > INT64_MAX) return std::nullopt;
    if (scalars == 0) return static_cast<int64_t>(bytes);
    for (level = level->parts->data(); scalars >= level->scalars(); ++level) {
      bytes += level->size();
      scalars -= level->scalars();
    }
  }
}

void SignatureSequence::Append(const Signature& signature, uint64_t times) {
  if (times == 0 || signature.size() == 0) return;
  if (parts_.empty() || parts_.back().parts != signature.parts ||
      parts_.back().scalar != signature.scalar) {
    parts_.push_back(signature);
    parts_.back().count = 0;
  }
  parts_.back().count += signature.count * times;
}

Signature SignatureSequence::Finish() && {
  if (parts_.empty()) return {};
  if (parts_.size() == 1) return parts_[0];
  Signature whole{.count = 1};
  for (const Signature& part : parts_) {
    whole.item_bytes += part.size();
    whole.item_scalars += part.scalars();
    whole.item_external_bytes += part.external_size();
  }
  whole.parts = std::make_shared<std::vector<Signature>>(std::move(parts_));
  return whole;
}

}  // namespace mpid::ops
