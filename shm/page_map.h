// Says which pages are in use, with a bit for each. Any process takes and gives runs of them with
// no lock, so one that dies half way loses some pages and delays nobody.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

namespace mpid::shm {

class PageMap {
 public:
  static constexpr uint64_t WordsFor(uint64_t pages) { return (pages + 63) / 64; }

  // `words` start as zeros, and are touched only as far as pages are in use.
  PageMap(std::atomic<uint64_t>* words, uint64_t pages)
      : words_(words, WordsFor(pages)), pages_(pages) {}

  // The first page of the lowest free run, which is now taken.
  std::optional<uint64_t> Take(uint64_t count) const;
  void Give(uint64_t first, uint64_t count) const;
  // The first page from `from` on that is in use, or free; or else `end`.
  uint64_t Find(bool used, uint64_t from, uint64_t end) const;
  bool TryTake(uint64_t first, uint64_t count) const;

 private:
  std::span<std::atomic<uint64_t>> words_;
  uint64_t pages_;
};

}  // namespace mpid::shm
