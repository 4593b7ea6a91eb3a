// A link between workers delivers the same messages however their bytes are cut up on the way, and
// then reports its loss once.
#include <string>
#include <vector>

#include "daemon/worker/tree/link.h"
#include "os/unix_socket.h"
#include "proto/v1/job.pb.h"
#include "tests/fuzz.h"

namespace mpid::daemon {
namespace {

std::vector<std::string> Delivered(std::string_view bytes, size_t piece) {
  os::EventLoop loop;
  Link link(loop);
  auto [near, far] = os::SocketPair().value();
  std::vector<std::string> messages;
  int losses = 0;
  link.Open<v1::Counter>(
      {std::move(near)},
      [&messages](const v1::Counter& message) { messages.push_back(message.SerializeAsString()); },
      [&losses] { ++losses; });
  for (; !bytes.empty() && link.is_open(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
    REQUIRE(write(far.get(), bytes.data(), std::min(piece, bytes.size())) > 0);
    loop.RunOnce();
  }
  far.reset();
  while (link.is_open()) loop.RunOnce();
  REQUIRE(losses == 1);
  return messages;
}

}  // namespace
}  // namespace mpid::daemon

void mpid::FuzzOne(std::string_view input) {
  static const google::protobuf::LogSilencer of_bad_utf8;
  REQUIRE(daemon::Delivered(input, input.size()) == daemon::Delivered(input, 1 + input.size() / 7));
}
