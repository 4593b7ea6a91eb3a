#include "daemon/net/ucx/handshake.h"

#include <gtest/gtest.h>

namespace mpid::daemon::ucx {
namespace {

using Bytes = Handshake::Bytes;
using enum Handshake::State;

struct End {
  // A byte at a time.
  Bytes Hear(const Bytes& bytes) {
    Bytes answer;
    for (const std::byte& byte : bytes) {
      if (handshake.state() != kUnderWay) break;
      for (const std::byte said : handshake.Hear({&byte, 1}, keys, listener))
        answer.push_back(said);
    }
    return answer;
  }

  Keyring keys;
  Handshake handshake;
  std::string listener = "node2:50000";
};

End Caller(const std::string& secret) {
  return {Keyring(secret), Handshake(Handshake::Role::kCaller)};
}
End Listener(const std::string& secret) {
  return {Keyring(secret), Handshake(Handshake::Role::kListener)};
}

// Returns all that the caller has sent.
Bytes Talk(End& caller, End& listener) {
  Bytes sent = caller.handshake.Greet(caller.keys);
  const Bytes proof = caller.Hear(listener.Hear(sent));
  listener.Hear(proof);
  sent.insert(sent.end(), proof.begin(), proof.end());
  return sent;
}

TEST(HandshakeTest, WorkersOfOneJobAdmitEachOther) {
  End caller = Caller("job");
  End listener = Listener("job");

  Talk(caller, listener);

  EXPECT_EQ(caller.handshake.state(), kProved);
  EXPECT_EQ(listener.handshake.state(), kProved);
}

TEST(HandshakeTest, OfTwoJobsEitherMayHaveTheOthersKeyUntilItIsRemoved) {
  for (const int holder : {0, 1, 2}) {
    End caller = Caller("one");
    End listener = Listener("other");
    (holder == 1 ? listener : caller).keys.Add(7, holder == 1 ? "one" : "other");
    if (holder == 2) caller.keys.Remove(7);

    Talk(caller, listener);

    EXPECT_EQ(caller.handshake.state(), holder == 2 ? kRefused : kProved);
    EXPECT_EQ(listener.handshake.state(), holder == 2 ? kUnderWay : kProved);
  }
}

TEST(HandshakeTest, AReplayIsRefused) {
  End caller = Caller("job");
  End listener = Listener("job");
  End later = Listener("job");

  later.Hear(Talk(caller, listener));

  EXPECT_EQ(later.handshake.state(), kRefused);
}

TEST(HandshakeTest, TheListenersOwnProofIsRefused) {
  End caller = Caller("job");
  End listener = Listener("job");

  const Bytes answer = listener.Hear(caller.handshake.Greet(caller.keys));
  listener.Hear({answer.end() - sizeof(crypto::Key), answer.end()});

  EXPECT_EQ(listener.handshake.state(), kRefused);
}

TEST(HandshakeTest, ACallThatIsPassedOnToAnotherPortIsRefused) {
  End caller = Caller("job");
  End listener = Listener("job");
  listener.listener = "node3:50000";

  Talk(caller, listener);

  EXPECT_EQ(caller.handshake.state(), kRefused);
  EXPECT_EQ(listener.handshake.state(), kUnderWay);
}

}  // namespace
}  // namespace mpid::daemon::ucx
