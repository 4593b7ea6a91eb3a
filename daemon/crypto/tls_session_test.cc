#include "daemon/crypto/tls_session.h"

#include <gtest/gtest.h>

#include <memory>
#include <utility>

namespace mpid::daemon {
namespace {

struct End {
  End(const std::string& secret, TlsSession::Role role) : tls(MpidOpenTls(&secret, role)) {}

  bool Hear(End& other) {
    const std::string bytes = std::exchange(other.outgoing, "");
    heard += bytes;
    return tls->Receive(bytes, text, outgoing);
  }

  std::unique_ptr<TlsSession> tls;
  std::string text;
  std::string outgoing;
  std::string heard;  // As it was on the wire.
};

bool ShakeHands(End& caller, End& listener) {
  return caller.Hear(listener) && listener.Hear(caller) && caller.Hear(listener) &&
         listener.Hear(caller) && caller.tls->is_established() && listener.tls->is_established();
}

class TlsSessionTest : public testing::Test {
 protected:
  End caller_{"the secret", TlsSession::Role::kCaller};
  End listener_{"the secret", TlsSession::Role::kListener};
};

TEST_F(TlsSessionTest, TextArrivesAndNeitherItNorTheSecretShows) {
  ASSERT_TRUE(ShakeHands(caller_, listener_));
  const std::string text = std::string(100'000, 'x') + "private words";
  caller_.tls->Send(text, caller_.outgoing);

  ASSERT_TRUE(listener_.Hear(caller_));

  EXPECT_EQ(listener_.text, text);
  EXPECT_EQ(listener_.heard.find("private words"), std::string::npos);
  EXPECT_EQ(listener_.heard.find("the secret"), std::string::npos);
}

TEST_F(TlsSessionTest, AnotherSecretFails) {
  End stranger("another secret", TlsSession::Role::kCaller);

  EXPECT_FALSE(ShakeHands(stranger, listener_));
  EXPECT_FALSE(listener_.tls->is_established());
}

TEST_F(TlsSessionTest, AChangedByteEndsIt) {
  ASSERT_TRUE(ShakeHands(caller_, listener_));
  caller_.tls->Send("kill", caller_.outgoing);
  caller_.outgoing[6] ^= 1;

  EXPECT_FALSE(listener_.Hear(caller_));
  EXPECT_EQ(listener_.text, "");
}

TEST_F(TlsSessionTest, AReplayedSessionSaysNothing) {
  ASSERT_TRUE(ShakeHands(caller_, listener_));
  caller_.tls->Send("kill", caller_.outgoing);
  ASSERT_TRUE(listener_.Hear(caller_));
  End later("the secret", TlsSession::Role::kListener);

  EXPECT_FALSE(later.tls->Receive(listener_.heard, later.text, later.outgoing));
  EXPECT_EQ(later.text, "");
}

}  // namespace
}  // namespace mpid::daemon
