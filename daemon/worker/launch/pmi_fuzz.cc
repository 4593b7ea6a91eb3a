// Whatever a PMI server answers, a line at a time, the client names a fault or places every rank.
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/worker/launch/pmi.h"
#include "os/unix_socket.h"
#include "tests/fuzz.h"

void mpid::FuzzOne(std::string_view input) {
  constexpr uint32_t kRanks = 11;
  // Packets, so that no answer arrives together with the one before.
  auto [client, server] = os::SocketPair(SOCK_SEQPACKET).value();
  for (const absl::string_view line : absl::StrSplit(std::string(input), '\n')) {
    const std::string answer = absl::StrCat(line, "\n");
    send(server.get(), answer.data(), answer.size(), MSG_DONTWAIT);
  }
  shutdown(server.get(), SHUT_WR);
  try {
    daemon::Pmi pmi(std::move(client), /*lifeline=*/-1);
    const std::vector<uint32_t> nodes = pmi.NodeOfEachRank(kRanks);
    REQUIRE(nodes.size() == kRanks && *std::max_element(nodes.begin(), nodes.end()) < kRanks);
    pmi.Barrier();
    REQUIRE(pmi.Get("key").find_first_of(" \n") == std::string::npos);
  } catch (const std::runtime_error& refusal) {
    REQUIRE(IsPlainLine(std::string_view(refusal.what())));
  }
}
