#include "ops/endpoint/copy_bytes.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "ops/instruction_sets.h"
#include "shm/fence.h"
#include "shm/ref.h"

namespace mpid::ops {
namespace {

#ifdef __x86_64__
// Shorter records have their lines claimed in advance (Queue::PrepareNext), and longer copies
// gain nothing.
constexpr uint64_t kShortestFetchedAhead = (4 << 10) + 1;
constexpr uint64_t kLongestFetchedAhead = 64 << 10;

// On Zen 3 the string instruction, which memcpy uses for such sizes, waits for the lines that
// another core has. On Zen 5 and on Intel's processors it beats any loop, by up to a third.
bool GainsByFetchingAhead() { return __builtin_cpu_is("amdfam19h") && HasAvx2(); }
#endif

}  // namespace

#ifdef __x86_64__
[[gnu::target("avx2")]] void CopyFetchingAhead(std::byte* to, const std::byte* from,
                                               uint64_t bytes) {
  constexpr uint64_t kAhead = 8 * shm::kCacheLine;
  for (uint64_t at = 0; at < kAhead; at += shm::kCacheLine) shm::PrefetchForWriting(to + at);
  uint64_t done = 0;
  for (; done + kAhead + shm::kCacheLine <= bytes; done += shm::kCacheLine) {
    shm::PrefetchForWriting(to + done + kAhead);
    __builtin_prefetch(from + done + kAhead);
    const auto* in = reinterpret_cast<const __m256i*>(from + done);
    auto* out = reinterpret_cast<__m256i*>(to + done);
    const __m256i low = _mm256_loadu_si256(in);
    const __m256i high = _mm256_loadu_si256(in + 1);
    _mm256_storeu_si256(out, low);
    _mm256_storeu_si256(out + 1, high);
  }
  std::memcpy(to + done, from + done, bytes - done);
}
#endif

void CopyManyBytes(std::byte* to, const std::byte* from, uint64_t bytes) {
#ifdef __x86_64__
  if (bytes >= kShortestFetchedAhead && bytes <= kLongestFetchedAhead && GainsByFetchingAhead()) {
    return CopyFetchingAhead(to, from, bytes);
  }
#endif
  std::memcpy(to, from, bytes);
}

}  // namespace mpid::ops
