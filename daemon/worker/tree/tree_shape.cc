#include "daemon/worker/tree/tree_shape.h"

#include <array>
#include <cerrno>

#include "absl/strings/str_format.h"
#include "daemon/worker/tree/tcp.h"
#include "os/plug_in.h"
#include "os/unix_socket.h"
#include "proto/channel.h"
#include "proto/job_spec.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {
namespace {

// The worker above may be starting its own ranks.
constexpr timeval kAnswerPatience{.tv_sec = 60};

absl::StatusOr<shm::UniqueFd> ConnectOnThisMachine(const std::string& address) {
  shm::UniqueFd socket = os::Connect(address);
  if (!socket) return absl::ErrnoToStatus(errno, "cannot reach the job's other workers");
  if (!os::PeerIsThisUser(socket.get())) {
    return absl::PermissionDeniedError("another user holds the socket of the job's workers");
  }
  return socket;
}

absl::StatusOr<shm::UniqueFd> ConnectToOtherHost(const v1::Assignment& job) {
  absl::StatusOr<shm::UniqueFd> socket = Dial(job.parent_address(), job.spec().settings());
  if (socket.ok()) return socket;
  return absl::UnavailableError(absl::StrFormat(
      "cannot call back to %s at %s: %s; --interface and --ports choose where that listens",
      proto::Printable(
          job.spec().nodes(static_cast<int>(NodeAbove(job.spec(), job.node()))).name()),
      proto::Printable(job.parent_address()), socket.status().message()));
}

// False unless the listener has shown that it has the secret. Anybody may have taken its port
// since.
bool ShakeHands(const Connection& parent, const v1::Report& hello) {
  const int socket = parent.socket.get();
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &kAnswerPatience, sizeof kAnswerPatience);
  std::array<char, 4096> bytes{};
  for (ssize_t count = 0;;) {
    std::string text;  // The parent says nothing before it has been greeted.
    std::string outgoing;
    if (!parent.tls->Receive(std::string_view(bytes.data(), count), text, outgoing)) return false;
    if (parent.tls->is_established()) {
      std::string frame;
      proto::AppendFrame(hello, frame);
      parent.tls->Send(frame, outgoing);
    }
    if (send(socket, outgoing.data(), outgoing.size(), MSG_NOSIGNAL) != std::ssize(outgoing))
      return false;
    if (parent.tls->is_established()) return true;
    count = TEMP_FAILURE_RETRY(recv(socket, bytes.data(), bytes.size(), 0));
    if (count <= 0) return false;
  }
}

uint32_t FanOut(const v1::JobSpec& spec) {
  constexpr uint32_t kUsual = 8;
  return spec.settings().survival() == v1::SURVIVAL_NONE ? kUsual : spec.nodes_size();
}

}  // namespace

uint32_t NodeAbove(const v1::JobSpec& spec, uint32_t node) { return (node - 1) / FanOut(spec); }

std::vector<uint32_t> NodesBelow(const v1::Assignment& job) {
  std::vector<uint32_t> nodes;
  const auto count = static_cast<uint32_t>(job.spec().nodes_size());
  const uint64_t fan_out = FanOut(job.spec());
  for (uint64_t node = job.node() * fan_out + 1; node < count && nodes.size() < fan_out; ++node) {
    nodes.push_back(node);
  }
  return nodes;
}

bool IsInBranch(const v1::JobSpec& spec, uint32_t node, uint32_t top) {
  while (node > top) node = NodeAbove(spec, node);
  return node == top;
}

absl::StatusOr<TreeListener> ListenForChildren(const v1::Assignment& job) {
  const std::vector<uint32_t> below = NodesBelow(job);
  if (below.empty()) return TreeListener();
  const v1::JobSpec& spec = job.spec();
  if (spec.virtual_nodes()) {
    TreeListener listener{.address = "mpid/tree/" + proto::NewSecret()};
    listener.socket = os::Listen(listener.address);
    if (listener.socket) return listener;
    return absl::ErrnoToStatus(errno, "cannot listen for the job's other workers");
  }
  absl::StatusOr<TcpListener> tcp =
      ListenFor(spec.nodes(static_cast<int>(below[0])).name(), spec.settings());
  if (!tcp.ok()) return tcp.status();
  return TreeListener{std::move(tcp->socket), tcp->address};
}

std::unique_ptr<TlsSession> OpenTls(const v1::Assignment& job, TlsSession::Role role) {
  auto* open =
      os::FunctionInPlugIn<decltype(MpidOpenTls)>("libmpid-tls.so", "MpidOpenTls", "OpenSSL");
  return std::unique_ptr<TlsSession>(open(&job.context().secret(), role));
}

absl::StatusOr<Connection> ConnectToParent(const v1::Assignment& job) {
  Connection parent;
  try {
    parent.tls = OpenTls(job, TlsSession::Role::kCaller);
  } catch (const std::runtime_error& error) {
    return absl::UnavailableError(error.what());
  }
  absl::StatusOr<shm::UniqueFd> socket = job.spec().virtual_nodes()
                                             ? ConnectOnThisMachine(job.parent_address())
                                             : ConnectToOtherHost(job);
  if (!socket.ok()) return socket.status();
  parent.socket = *std::move(socket);
  v1::Report report;
  report.mutable_hello()->set_node(job.node());
  if (ShakeHands(parent, report)) return parent;
  return absl::UnavailableError("no worker of this job answers at " +
                                proto::Printable(job.parent_address()));
}

}  // namespace mpid::daemon
