#include "daemon/worker/running_ranks.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "daemon/worker/launch/pmi.h"
#include "os/process.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

template <typename T>
T ValueOrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return *std::move(result);
}

[[noreturn]] void ThrowErrno(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

uint32_t NumberIn(const char* variable, uint32_t below) {
  uint32_t number = 0;
  if (absl::SimpleAtoi(absl::NullSafeStringView(getenv(variable)), &number) && number < below) {
    return number;
  }
  throw std::runtime_error(absl::StrCat("PMI_FD is set, but ", variable, " has no valid value"));
}

// With no nodes yet.
v1::Assignment JobOf(pid_t rank, uint32_t size) {
  v1::Assignment job = ValueOrThrow(proto::NewJob());
  v1::JobSpec& spec = *job.mutable_spec();
  spec.set_launcher_pid(rank);
  spec.set_binding(v1::BINDING_NONE);
  v1::Program& program = *spec.add_programs();
  program.set_ranks(size);
  std::ifstream command_line("/proc/" + std::to_string(rank) + "/cmdline");
  for (std::string word; std::getline(command_line, word, '\0');) program.add_arguments(word);
  return job;
}

std::string Key(const char* what, uint32_t node) { return absl::StrCat("mpid-", what, "-", node); }

void HandOver(const std::string& address, uint32_t number, int rank) {
  const shm::UniqueFd worker = os::Connect(address, SOCK_SEQPACKET);
  if (worker && !os::PeerIsThisUser(worker.get())) {
    throw std::runtime_error("another user holds the socket of the job's worker");
  }
  if (!worker || !os::SendPacket(worker.get(), std::as_bytes(std::span(&number, 1)), {&rank, 1})) {
    ThrowErrno("cannot reach the job's worker");
  }
}

// In the order of `node`'s ranks, with a gap for the first, which is at the other end of `own`.
std::vector<shm::UniqueFd> CollectRanks(int listener, const v1::Node& node, int own) {
  std::vector<shm::UniqueFd> ranks(node.ranks_size());
  for (size_t missing = ranks.size() - 1; missing > 0;) {
    AwaitInput(listener, own);
    const shm::UniqueFd caller = os::Accept(listener);
    if (!caller && errno != EAGAIN && errno != ECONNABORTED) ThrowErrno("cannot accept a rank");
    if (!caller || !os::PeerIsThisUser(caller.get())) continue;
    uint32_t number = 0;
    std::vector<shm::UniqueFd> sockets;
    os::ReceivePacket(caller.get(), std::as_writable_bytes(std::span(&number, 1)), sockets);
    const uint32_t index = proto::LocalRank(node, number).value_or(0);
    if (index == 0 || ranks[index] || sockets.size() != 1) {
      throw std::runtime_error("a rank on this node ended as it joined the job");
    }
    ranks[index] = std::move(sockets[0]);
    --missing;
  }
  return ranks;
}

// What the node's first rank does between the two barriers.
TreeListener PlaceInTree(Pmi& pmi, v1::Assignment& job) {
  v1::JobSpec& spec = *job.mutable_spec();
  spec.set_id(std::stoul(pmi.Get(Key("job", 0))));
  job.mutable_context()->set_secret(pmi.Get(Key("secret", 0)));
  for (int node = 0; node < spec.nodes_size(); ++node) {
    spec.mutable_nodes(node)->set_name(pmi.Get(Key("host", node)));
  }
  TreeListener listener = ValueOrThrow(ListenForChildren(job));
  if (listener.socket) pmi.Put(Key("address", job.node()), listener.address);
  return listener;
}

}  // namespace

FoundJob SingletonJob(shm::UniqueFd& rank) {
  FoundJob found{JobOf(os::PeerOf(rank.get()).pid, 1)};
  v1::JobSpec& spec = *found.job.mutable_spec();
  v1::Node& node = *spec.add_nodes();
  node.set_name(os::HostName());
  node.add_ranks(0);
  found.sockets.ranks.push_back(std::move(rank));
  return found;
}

std::optional<FoundJob> JoinByPmi(shm::UniqueFd& rank, shm::UniqueFd pmi_socket) {
  const uint32_t size = NumberIn("PMI_SIZE", proto::kMaxRanks + 1);
  const uint32_t number = NumberIn("PMI_RANK", size);
  Pmi pmi(std::move(pmi_socket), rank.get());
  FoundJob found{JobOf(os::PeerOf(rank.get()).pid, size)};
  v1::Assignment& job = found.job;
  v1::JobSpec& spec = *job.mutable_spec();
  spec.set_launch(v1::LAUNCH_PMI);
  const std::vector<uint32_t> node_of_rank = pmi.NodeOfEachRank(size);
  for (uint32_t other = 0; other < size; ++other) {
    const auto node = static_cast<int>(node_of_rank[other]);
    while (spec.nodes_size() <= node) spec.add_nodes();
    spec.mutable_nodes(node)->add_ranks(other);
  }
  job.set_node(node_of_rank[number]);
  const v1::Node& node = spec.nodes(static_cast<int>(job.node()));

  if (number != node.ranks(0)) {
    pmi.Barrier();
    pmi.Barrier();
    HandOver(pmi.Get(Key("ranks", job.node())), number, rank.get());
    pmi.Finalize();
    return std::nullopt;
  }

  if (const absl::Status room = MakeRoomForDescriptors(node.ranks_size()); !room.ok()) {
    throw std::runtime_error(std::string(room.message()));
  }
  const std::string address = "mpid/tasks/" + proto::NewSecret();
  const shm::UniqueFd listener = os::Listen(address, SOCK_SEQPACKET);
  if (!listener) ThrowErrno("cannot listen for ranks");
  const char* slurm_name = getenv("SLURMD_NODENAME");
  pmi.Put(Key("ranks", job.node()), address);
  pmi.Put(Key("host", job.node()), slurm_name != nullptr ? slurm_name : os::HostName());
  if (job.node() == 0) {
    pmi.Put(Key("job", 0), absl::StrCat(spec.id()));
    pmi.Put(Key("secret", 0), job.context().secret());
  }
  pmi.Barrier();
  found.sockets.children = PlaceInTree(pmi, job);
  pmi.Barrier();
  if (job.node() != 0) {
    job.set_parent_address(pmi.Get(Key("address", NodeAbove(spec, job.node()))));
  }
  pmi.Finalize();

  found.sockets.ranks = CollectRanks(listener.get(), node, rank.get());
  if (job.node() != 0) found.sockets.parent = ValueOrThrow(ConnectToParent(job));
  found.sockets.ranks[0] = std::move(rank);
  std::vector<pid_t> pids;
  pids.reserve(found.sockets.ranks.size());
  for (const shm::UniqueFd& socket : found.sockets.ranks) {
    pids.push_back(os::PeerOf(socket.get()).pid);
  }
  ShareCpusOf(pids);
  return found;
}

}  // namespace mpid::daemon
