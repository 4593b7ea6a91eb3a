#include "clientlib/comm/bridge.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/comm/worker_request.h"
#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// The local group, in the exchanges that its leader makes for it.
struct Side {
  std::string Exchange(const std::string& leaders) const {
    return AtRoot(comm, leader, [&] { return bridge->Exchange(leaders); });
  }

  Comm& comm;
  int leader;
  const Bridge* bridge;
};

template <typename T>
std::string BytesOf(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

template <typename T>
std::vector<T> ItemsIn(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(T));
  return items;
}

// What the members of both groups have in common.
struct Kinship {
  bool one_job;
  bool one_machine;
};

Kinship FindKinship(const Side& side) {
  const auto machine =
      static_cast<int64_t>(proto::NumberIn(AskWorker(WorkerRequest::kMachine).at(0)) / 2);
  const int64_t job = Driver().site().node().options.world;
  std::array extremes{job, -job, machine, -machine};
  AllreduceInts(extremes, ops::ReduceOp::kMax, side.comm);
  const std::vector<int64_t> remote = ItemsIn<int64_t>(side.Exchange(BytesOf<int64_t>(extremes)));
  const auto all_equal = [&](size_t at) {
    return std::max(extremes.at(at), remote.at(at)) ==
           -std::max(extremes.at(at + 1), remote.at(at + 1));
  };
  return {all_equal(0), all_equal(2)};
}

// At the leader: cards for each world and each worker of the local group, from its first member
// there.
std::string GatherCards(const Side& side, bool for_other_machine) {
  Comm& comm = side.comm;
  bool first_of_node = true;
  bool first_of_world = true;
  for (int rank = 0; rank < comm.rank(); ++rank) {
    first_of_node = first_of_node && NodeOf(comm.peer(rank)) != NodeOf(Self());
    first_of_world = first_of_world && comm.peer(rank).world != Self().world;
  }
  Words question{first_of_node ? "1" : "0", for_other_machine ? "1" : "0"};
  if (first_of_world) question.push_back(std::to_string(Self().world));
  const std::string own = AskWorker(WorkerRequest::kDescribe, std::move(question)).at(0);

  std::vector<int64_t> sent(comm.size());
  std::vector<int64_t> received(comm.size());
  sent[side.leader] = std::ssize(own);
  AllgatherBytes(&sent[side.leader], sizeof(int64_t), received.data(), comm);
  if (comm.rank() != side.leader) std::fill(received.begin(), received.end(), 0);
  std::string all(std::reduce(received.begin(), received.end()), '\0');
  AlltoallvBytes(own.data(), sent, all.data(), received, comm);
  return all;
}

// Cards hold workers' keys, and travel as ordinary messages. While this exists, those leave the
// node encrypted. If the exchange fails some may still be queued, and then that holds for good.
class PrivateTalk {
 public:
  // Relaxed: the queue orders it before this rank's records, and their answers before the end.
  PrivateTalk() { talks_.fetch_add(1, std::memory_order_relaxed); }
  // Once every member has had the cards.
  void End() { talks_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  std::atomic<uint32_t>& talks_ = Driver().site().node().private_talks;
};

// Has each member's worker learn where the remote group is, and keep its worlds. A job's workers
// know all of its own.
void Introduce(const Side& side, const Group& remote) {
  const Kinship kinship = FindKinship(side);
  Words question{kinship.one_job ? "" : side.Exchange(GatherCards(side, !kinship.one_machine))};
  for (const uint32_t world : remote.other_worlds()) question.push_back(std::to_string(world));
  AskWorker(WorkerRequest::kHold, std::move(question));
}

}  // namespace

std::string Bridge::Exchange(const std::string& own) const {
  // One leader speaks first, so that neither depends on buffering.
  const auto swap = [this](const void* given, uint64_t given_bytes, void* taken, uint64_t bytes) {
    const bool first = Self() < remote_leader;
    if (first) SendAndWait(remote_leader, outgoing, ops::Buffer::InRank(given, given_bytes));
    ReceiveAndWait(incoming, ops::Buffer::InRank(taken, bytes), remote_leader);
    if (!first) SendAndWait(remote_leader, outgoing, ops::Buffer::InRank(given, given_bytes));
  };
  const uint64_t own_size = own.size();
  uint64_t size = 0;
  swap(&own_size, sizeof own_size, &size, sizeof size);
  std::string other(size, '\0');
  swap(own.data(), own_size, other.data(), size);
  return other;
}

std::string AtRoot(Comm& comm, int root, const std::function<std::string()>& act) {
  struct {
    uint64_t bytes = 0;
    ErrorClass error = ErrorClass::kSuccess;
  } outcome;
  std::string text;
  try {
    if (comm.rank() == root) text = act();
  } catch (const Error& error) {
    outcome.error = error.code();
    text = error.what();
  }
  outcome.bytes = text.size();
  BcastBytes(&outcome, sizeof outcome, root, comm);
  text.resize(outcome.bytes);
  if (!text.empty()) BcastBytes(text.data(), text.size(), root, comm);
  if (outcome.error != ErrorClass::kSuccess) throw Error(outcome.error, std::move(text));
  return text;
}

RefPtr<Comm> Connect(Comm& local, int leader, const std::optional<Bridge>& bridge) {
  const Side side{local, leader, bridge ? &*bridge : nullptr};
  // The context that the lesser leader has made, and the remote group.
  const std::string offer = AtRoot(local, leader, [&] {
    if (side.bridge->remote_leader == Self()) {
      Fail(ErrorClass::kRank, "remote_leader is the local leader");
    }
    std::vector<ops::ProcessId> members(local.size());
    for (int rank = 0; rank < local.size(); ++rank) members[rank] = local.peer(rank);
    const std::string context = BytesOf<ops::Context>(std::array{NewContext()});
    std::string other = side.bridge->Exchange(context + BytesOf<ops::ProcessId>(members));
    if (Self() < side.bridge->remote_leader) other.replace(0, context.size(), context);
    return other;
  });
  const ops::Context context = ItemsIn<ops::Context>(offer.substr(0, sizeof context)).at(0);
  RefPtr<Group> remote =
      Group::Of(ItemsIn<ops::ProcessId>(offer.substr(sizeof context)), local.session());
  if (CountShared(*remote, local.group()) != 0) {
    Fail(ErrorClass::kComm, "the local and remote groups have members in common");
  }
  const bool one_world = remote->other_worlds().empty() && local.group().other_worlds().empty();
  std::optional<PrivateTalk> talk;
  if (!one_world) {
    talk.emplace();
    Introduce(side, *remote);
  }
  RefPtr<Comm> inter = ChildOf(local, context, &local.group(), std::move(remote));
  // This also keeps a rank from sending and ending before the others have taken hold of its world.
  AwaitMakers(*inter);
  if (talk) talk->End();
  return inter;
}

}  // namespace mpid::lib
