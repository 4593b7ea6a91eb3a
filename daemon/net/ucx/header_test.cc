#include "daemon/net/ucx/header.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "daemon/net/ucx/link_key.h"

namespace mpid::daemon::ucx {
namespace {

using Bytes = std::vector<std::byte>;
using enum crypto::Cipher::Use;

struct Message {
  bool OpensUnder(LinkKey key) { return header.Open(key.cipher(kOpen), size, data, data.data()); }

  Header header{};
  size_t size = kBatchHeaderBytes;
  Bytes data;
};

TEST(HeaderTest, AnotherLinkHasAnotherTokenAndCannotOpenAMessage) {
  LinkKey own("job", {1, 2, 4});
  Message sealed{.data = Bytes(100)};
  sealed.header.Seal(own.cipher(kSeal), sealed.size, sealed.data);

  for (const auto& [secret, name] : {std::pair<const char*, LinkKey::Name>("job", {2, 1, 4}),
                                     {"job", {1, 3, 4}},
                                     {"job", {1, 2, 6}},
                                     {"other", {1, 2, 4}}}) {
    EXPECT_NE(LinkKey(secret, name).token(), own.token());
    EXPECT_FALSE(Message(sealed).OpensUnder({secret, name}));
  }
}

TEST(HeaderTest, InEitherModeAMessageOpensOnlyAsItWasSealed) {
  std::minstd_rand random(1);
  const auto noise = [&random] { return static_cast<std::byte>(random() >> 8); };
  for (const crypto::Cipher::Mode mode : {crypto::Cipher::Mode::kGcm, crypto::Cipher::Mode::kOcb}) {
    const LinkKey::Name name{1, 2, LinkKey::NewSalt(mode)};
    LinkKey sender("job", name);
    for (uint64_t sequence = 0; sequence < 200; ++sequence) {
      Message plain{.header = {.sequence = sequence, .label = {7, 8}},
                    .size = kBlockHeaderBytes + 8 + random() % 500,
                    .data = Bytes(8 + random() % 5000)};
      std::ranges::generate(plain.data, noise);
      std::ranges::generate(plain.header.batch, noise);
      Message sealed = plain;
      sealed.header.Seal(sender.cipher(kSeal), sealed.size, sealed.data);
      ASSERT_TRUE(sealed.data != plain.data && sealed.header.batch != plain.header.batch);
      Message opened = sealed;
      ASSERT_TRUE(opened.OpensUnder({"job", name}));
      ASSERT_TRUE(opened.data == plain.data && opened.header.batch == plain.header.batch);

      Message changed = sealed;
      const std::span header = std::as_writable_bytes(std::span(&changed.header, 1))
                                   .first(sealed.size)
                                   .subspan(offsetof(Header, sequence));
      const std::span<std::byte> part = sequence % 2 == 0   ? changed.data
                                        : sequence % 4 == 1 ? header
                                                            : header.first(56);
      part[random() % part.size()] ^= static_cast<std::byte>(1 << random() % 8);
      EXPECT_FALSE(changed.OpensUnder({"job", name}));
      sealed.size = sequence % 2 == 0 ? kBlockHeaderBytes : kBatchHeaderBytes;
      EXPECT_FALSE(sealed.OpensUnder({"job", name}));
    }
  }
}

}  // namespace
}  // namespace mpid::daemon::ucx
