#include "ops/p2p/copy_bytes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace mpid::ops {
namespace {

TEST(CopyBytesTest, CopiesAnyLengthAtAnyAlignmentAndNothingElse) {
  constexpr uint64_t kMargin = 128;
  std::mt19937 random(1);
  std::vector<std::byte> from((65 << 10) + kMargin);
  std::ranges::generate(from, [&] { return static_cast<std::byte>(random() % 255 + 1); });
  for (const uint64_t first : {0, 4 << 10, 17 << 10, (64 << 10) - 100}) {
    for (uint64_t bytes = first; bytes < first + 200; ++bytes) {
      const std::byte* source = &from[random() % kMargin];
      const uint64_t at = random() % kMargin;
      std::vector<std::byte> to(bytes + 2 * kMargin);
      std::vector<std::byte> expected = to;
      std::copy_n(source, bytes, &expected[at]);
      CopyBytes(&to[at], source, bytes);
      ASSERT_TRUE(to == expected) << bytes << " bytes at " << at;
    }
  }
}

}  // namespace
}  // namespace mpid::ops
