#include "ops/io/coverage.h"

#include <algorithm>
#include <bit>

namespace mpid::ops::io {
namespace {

constexpr uint64_t kBits = 64;
constexpr uint64_t kAll = ~uint64_t{0};

}  // namespace

void Coverage::Reset(uint64_t low, uint64_t high) {
  low_ = low;
  words_.assign((high - low) / kBits + 1, 0);
}

void Coverage::Add(uint64_t offset, uint64_t bytes) {
  const uint64_t first = offset - low_;
  const uint64_t last = first + bytes - 1;
  const uint64_t head = kAll << first % kBits;
  const uint64_t tail = kAll >> (kBits - 1 - last % kBits);
  uint64_t* word = &words_[first / kBits];
  uint64_t* last_word = &words_[last / kBits];
  if (word == last_word) {
    *word |= head & tail;
  } else {
    *word |= head;
    std::fill(word + 1, last_word, kAll);
    *last_word |= tail;
  }
}

uint64_t Coverage::Find(uint64_t from, bool value) const {
  const uint64_t flip = value ? 0 : kAll;
  uint64_t mask = kAll << from % kBits;
  for (uint64_t index = from / kBits; index < words_.size(); ++index, mask = kAll) {
    if (const uint64_t hits = (words_[index] ^ flip) & mask; hits != 0) {
      return index * kBits + static_cast<uint64_t>(std::countr_zero(hits));
    }
  }
  return words_.size() * kBits;
}

std::vector<Run> Coverage::Runs(uint64_t largest_hole) const {
  std::vector<Run> runs;
  uint64_t end = 0;
  for (uint64_t start = Find(0, true); start < words_.size() * kBits; start = Find(end, true)) {
    if (runs.empty() || start - end > largest_hole) runs.push_back({low_ + start, 0});
    end = Find(start, false);
    runs.back().bytes = low_ + end - runs.back().offset;
  }
  return runs;
}

}  // namespace mpid::ops::io
