// A caller is let in only with a request of this version that holds a rank's cookie. Any
// other gets a reason. An "@" in the input stands for the cookie.
#include <cstring>

#include "absl/strings/str_replace.h"
#include "daemon/worker/launch/attach_server.h"
#include "os/unix_socket.h"
#include "proto/attach.h"
#include "tests/fuzz.h"

void mpid::FuzzOne(std::string_view input) {
  constexpr uint32_t kRank = 7;
  if (input.empty()) return;
  os::EventLoop loop;
  std::optional<uint32_t> admitted;
  daemon::AttachServer server(
      loop,
      {.on_caller = [&admitted](uint32_t rank, shm::UniqueFd /*unused*/) { admitted = rank; }});
  REQUIRE(server.Listen().ok());
  const std::string ticket = server.IssueTicket(kRank);
  const std::string cookie = ticket.substr(0, ticket.find('@'));
  const std::string bytes = absl::StrReplaceAll(std::string(input), {{"@", cookie}});

  const shm::UniqueFd caller = os::Connect(ticket.substr(cookie.size() + 1), SOCK_SEQPACKET);
  REQUIRE(os::SendPacket(caller.get(), std::as_bytes(std::span(bytes))));
  loop.RunOnce();  // It accepts,
  loop.RunOnce();  // and reads.

  proto::RankPacket packet;
  std::memcpy(static_cast<void*>(&packet), bytes.data(), std::min(bytes.size(), sizeof packet));
  if (packet.version == proto::kAttachVersion && packet.kind == proto::RankPacket::Kind::kAttach &&
      proto::TextOf(packet.text) == cookie) {
    REQUIRE(admitted == kRank);
    return;
  }
  proto::AttachReply reply;
  REQUIRE(!admitted && recv(caller.get(), &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply);
  REQUIRE(IsPlainLine(proto::TextOf(reply.refusal)));
}
