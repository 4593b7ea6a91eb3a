#include "daemon/inspect/translator.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "daemon/inspect/debug_state_reader.h"
#include "ops/coll/schedule.h"
#include "ops/collective_tag.h"
#include "ops/io/protocol.h"
#include "ops/rma/access.h"

namespace mpid::daemon {
namespace {

using ops::OperationKind;
using ops::Plane;

enum class Shape : uint8_t { kOther, kRooted, kNeedsAll };

struct CollectiveKind {
  const char* name;
  Shape shape = Shape::kOther;
};
// In the order of ops::coll::Kind.
constexpr CollectiveKind kCollectives[] = {
    {"Barrier", Shape::kNeedsAll},
    {"Bcast", Shape::kRooted},
    {"Gather", Shape::kRooted},
    {"Gatherv", Shape::kRooted},
    {"Scatter", Shape::kRooted},
    {"Scatterv", Shape::kRooted},
    {"Allgather", Shape::kNeedsAll},
    {"Allgatherv"},
    {"Alltoall", Shape::kNeedsAll},
    {"Alltoallv"},
    {"Alltoallw"},
    {"Reduce", Shape::kRooted},
    {"Allreduce", Shape::kNeedsAll},
    {"Reduce_scatter"},
    {"Reduce_scatter_block", Shape::kNeedsAll},
    {"Scan"},
    {"Exscan"},
    {"Neighbor_allgather"},
    {"Neighbor_allgatherv"},
    {"Neighbor_alltoall"},
    {"Neighbor_alltoallv"},
    {"Neighbor_alltoallw"},
    {"Comm_create", Shape::kNeedsAll},
    {"Comm_idup", Shape::kNeedsAll},
    {"Comm_disconnect", Shape::kNeedsAll},
    {"File_open", Shape::kNeedsAll},
    {"Win_fence", Shape::kNeedsAll},
    {"Win_free", Shape::kNeedsAll},
    {"Finalize", Shape::kNeedsAll},
};
static_assert(std::size(kCollectives) == static_cast<size_t>(ops::coll::Kind::kFinalize) + 1);

std::string BytesOf(ops::Context context) {
  context = context.On(Plane::kPointToPoint);
  return {reinterpret_cast<const char*>(&context), sizeof context};
}

bool IsForFiles(ops::Context context) {
  return context == ops::Context::Make(context.creator, ops::io::kFileCounter);
}

const ops::Members& PeersOf(const ops::Label& communicator) {
  return communicator.remote.size != 0 ? communicator.remote : communicator.group;
}

// A collective numbers the ranks of an intercommunicator's two groups one after the other.
std::pair<const ops::Members*, int64_t> GroupAndRankOf(const ops::Label& communicator,
                                                       int64_t number) {
  const ops::Members* first = &communicator.group;
  const ops::Members* second = &communicator.remote;
  if (second->size != 0 && MemberOf(*second, 0) < MemberOf(*first, 0)) std::swap(first, second);
  return number < first->size ? std::pair(first, number) : std::pair(second, number - first->size);
}

CollectiveKind KindIn(int64_t tag) {
  const auto index = static_cast<size_t>(ops::coll::PartsOf(tag).kind);
  return index < std::size(kCollectives) ? kCollectives[index] : CollectiveKind{"?"};
}

void SetMembers(const ops::Node& node, const ops::Members& members, v1::Collective& collective) {
  constexpr int kMostRanges = 64;
  const int run = members.listed || members.stride != 1 ? 1 : members.size;
  v1::RankRange* range = nullptr;
  for (int index = 0; index < members.size; index += run) {
    const std::optional<v1::Process> first =
        RankOfThisJob(node, MemberOf(members, index).value_or(ops::ProcessId()));
    if (!first) continue;
    if (range == nullptr || range->world() != first->world() ||
        range->last() + 1 != first->rank()) {
      if (collective.members_size() == kMostRanges) return collective.clear_members();
      range = collective.add_members();
      range->set_world(first->world());
      range->set_first(first->rank());
    }
    range->set_last(first->rank() + run - 1);
  }
}

void SetCollective(int64_t tag, const ops::Label* communicator, v1::Collective& collective) {
  const ops::coll::TagParts parts = ops::coll::PartsOf(tag);
  const CollectiveKind kind = KindIn(tag);
  collective.set_kind(kind.name);
  collective.set_sequence(parts.sequence);
  collective.set_persistent(parts.form == ops::coll::Form::kPersistent);
  if (kind.shape != Shape::kRooted) return;
  collective.set_root(communicator != nullptr ? GroupAndRankOf(*communicator, parts.root).second
                                              : parts.root);
}

v1::Operation::Kind KindOf(const ops::Operation& operation) {
  switch (operation.kind) {
    case OperationKind::kSend:
      return v1::Operation::KIND_SEND;
    case OperationKind::kSynchronousSend:
      return v1::Operation::KIND_SYNCHRONOUS_SEND;
    case OperationKind::kReceive:
      return v1::Operation::KIND_RECEIVE;
    case OperationKind::kProbe:
      return v1::Operation::KIND_PROBE;
    case OperationKind::kSchedule:
      return v1::Operation::KIND_COLLECTIVE;
    case OperationKind::kAccess: {
      const ops::Access* access = Checked(operation.access);
      const bool locks = access != nullptr && (access->action == ops::Action::kLockShared ||
                                               access->action == ops::Action::kLockExclusive);
      return locks ? v1::Operation::KIND_LOCK : v1::Operation::KIND_ONE_SIDED;
    }
    default:
      return v1::Operation::KIND_REQUEST;
  }
}

// Evenly spaced members are all of one world.
int64_t MembersToLookAt(const ops::Members& members) {
  return members.listed ? members.size : std::min(members.size, 1);
}

}  // namespace

std::optional<v1::Process> RankOfThisJob(const ops::Node& node, ops::ProcessId process) {
  const ops::World* world = node.worlds.Find(process.world);
  if (world == nullptr || world->job != node.options.world || process.rank >= world->size) {
    return std::nullopt;
  }
  v1::Process known;
  known.set_world(world->number);
  known.set_rank(process.rank);
  return known;
}

Translator::Translator(const ops::Node& node, const ops::Endpoint& endpoint)
    : node_(node), self_(endpoint.self) {
  for (const ops::Label& label : ReadLabels(endpoint)) {
    if (label.group.size != 0) {
      communicators_[BytesOf(label.context)] = label;
    } else {
      request_names_[label.operation.offset()] = label.name.view();
    }
  }
}

bool Translator::IsOfProgram(ops::Context context) {
  return context.plane() == Plane::kPointToPoint && !IsForFiles(context);
}

v1::Operation Translator::Describe(const ops::Operation& operation) const {
  v1::Operation described;
  described.set_kind(KindOf(operation));
  if (const auto named = request_names_.find(shm::RefTo(&operation).offset());
      named != request_names_.end()) {
    described.set_request_name(named->second);
  }
  if (operation.kind == OperationKind::kSchedule) {
    const ops::Schedule* schedule = Checked(operation.schedule);
    if (schedule == nullptr) return described;
    const ops::MatchKey key = schedule->key;
    SetKey(key, described);
    const ops::Label* own = CommunicatorOf(key.context);
    if (own != nullptr && own->remote.size == 0 && KindIn(key.tag).shape == Shape::kNeedsAll) {
      SetMembers(node_, own->group, *described.mutable_collective());
    }
    return described;
  }
  if (operation.kind == OperationKind::kAccess) {
    const ops::Access* access = Checked(operation.access);
    described.set_bytes(access != nullptr ? access->target.bytes : 0);
    described.set_other_job(KnowsStrangers());  // One of them may hold the lock.
    AddProcess(operation.peer, described);
    return described;
  }
  SetKey(operation.key, described);
  described.set_bytes(operation.buffer.bytes);
  described.set_matched(operation.phase != ops::Phase::kUnmatched);
  if (described.kind() == v1::Operation::KIND_FILE) return described;
  const ops::Label* communicator = CommunicatorOf(operation.key.context);
  const ops::Members peers = communicator != nullptr ? PeersOf(*communicator) : ops::Members();
  std::optional<ops::ProcessId> peer = operation.peer;
  if (operation.kind == OperationKind::kReceive || operation.kind == OperationKind::kProbe) {
    if (const auto source = MemberOf(peers, operation.key.source)) {
      described.set_peer(operation.key.source);
      peer = source;
    }
  } else {
    for (int rank = 0; rank < peers.size && !described.has_peer(); ++rank) {
      if (MemberOf(peers, rank) == peer) described.set_peer(rank);
    }
  }
  if (peer->world != 0) {
    described.set_other_job(false);
    AddProcess(peer, described);
  }
  return described;
}

void Translator::AddStep(const ops::Operation& step, v1::Operation& collective) const {
  const ops::Label* communicator = CommunicatorOf(step.key.context);
  if (step.kind != OperationKind::kReceive || communicator == nullptr) {
    return AddProcess(step.peer, collective);
  }
  const auto [group, rank] = GroupAndRankOf(*communicator, step.key.source);
  AddProcess(MemberOf(*group, rank), collective);
}

v1::Operation Translator::Describe(const ops::Message& message) const {
  v1::Operation described;
  described.set_kind(v1::Operation::KIND_MESSAGE);
  SetKey({message.key.context, message.sent_tag}, described);
  described.set_bytes(message.rendezvous.bytes);
  described.set_other_job(false);
  if (described.has_communicator() && !described.has_collective()) {
    described.set_peer(message.key.source);
  }
  AddProcess(message.link->peer, described);
  return described;
}

v1::Operation Translator::Describe(const ops::WaitRecord::SharedCollective& collective) const {
  v1::Operation described;
  described.set_kind(v1::Operation::KIND_COLLECTIVE);
  SetKey({collective.context.On(Plane::kCollective), collective.tag}, described);
  described.set_bytes(collective.bytes);
  const ops::Label* communicator = CommunicatorOf(collective.context);
  if (communicator == nullptr) return described;
  // Ranks on other nodes are for the leader to name, and their calls may have no size to compare.
  std::vector<std::optional<ops::ProcessId>> members;
  for (int rank = 0; rank < communicator->group.size; ++rank) {
    const std::optional<ops::ProcessId> member = MemberOf(communicator->group, rank);
    if (!member || node_.IsLocal(*member)) members.push_back(member);
  }
  if (std::ssize(members) == communicator->group.size) {
    described.mutable_collective()->set_sized(true);
  } else if (communicator->remote.size == 0) {
    SetMembers(node_, communicator->group, *described.mutable_collective());
  }
  // One of those who are there names the absent for them all.
  bool is_first = true;
  for (const std::optional<ops::ProcessId>& member : members) {
    if (!member || !IsAt(*member, collective)) {
      AddProcess(member, described);
    } else if (std::exchange(is_first, false) && *member != self_) {
      described.clear_processes();
      break;
    }
  }
  return described;
}

v1::Operation Translator::DescribeRequest() const {
  v1::Operation described;
  described.set_other_job(KnowsStrangers());
  return described;
}

const ops::Label* Translator::CommunicatorOf(ops::Context context) const {
  const auto found = communicators_.find(BytesOf(context));
  return found != communicators_.end() ? &found->second : nullptr;
}

void Translator::SetKey(const ops::MatchKey& key, v1::Operation& described) const {
  const ops::Label* label = CommunicatorOf(key.context);
  described.set_other_job(label != nullptr ? HasStrangers(*label) : KnowsStrangers());
  if (IsForFiles(key.context)) return described.set_kind(v1::Operation::KIND_FILE);
  const Plane plane = key.context.plane();
  if (label == nullptr && plane == Plane::kTagged) return;
  v1::Communicator& communicator = *described.mutable_communicator();
  communicator.set_context(BytesOf(key.context));
  communicator.set_id(ops::CommId(key.context));
  if (label != nullptr) communicator.set_name(std::string(label->name.view()));
  described.set_partitioned(plane == Plane::kPartitioned);
  if (plane == Plane::kCollective) {
    SetCollective(key.tag, label, *described.mutable_collective());
  } else if (key.tag != ops::kAnyTag) {
    // A partitioned transfer numbers its messages below the program's tag.
    described.set_tag(plane == Plane::kPartitioned ? key.tag >> 32 : key.tag);
  }
}

void Translator::AddProcess(std::optional<ops::ProcessId> process, v1::Operation& described) const {
  if (!process) return;
  if (std::optional<v1::Process> rank = RankOfThisJob(node_, *process)) {
    *described.add_processes() = *std::move(rank);
  } else if (process->world != node_.options.world) {
    described.set_other_job(true);
  }
}

bool Translator::HasStrangers(const ops::Label& communicator) const {
  const auto [entry, is_new] = has_strangers_.try_emplace(&communicator, false);
  if (!is_new) return entry->second;
  for (const ops::Members* members : {&communicator.group, &communicator.remote}) {
    for (int64_t rank = 0; rank < MembersToLookAt(*members) && !entry->second; ++rank) {
      entry->second = !RankOfThisJob(node_, MemberOf(*members, rank).value_or(ops::ProcessId()));
    }
  }
  return entry->second;
}

bool Translator::KnowsStrangers() const {
  return std::any_of(communicators_.begin(), communicators_.end(),
                     [this](const auto& entry) { return HasStrangers(entry.second); });
}

bool Translator::IsAt(ops::ProcessId process,
                      const ops::WaitRecord::SharedCollective& collective) const {
  if (!node_.IsLocal(process)) return false;
  const std::vector<ops::WaitRecord> waits = ReadWaits(*node_.EndpointOf(process));
  return std::any_of(waits.begin(), waits.end(), [&collective](const ops::WaitRecord& wait) {
    return wait.in_shared_collective && wait.collective.context == collective.context &&
           ops::MatchedPartOf(wait.collective.tag) == ops::MatchedPartOf(collective.tag) &&
           wait.collective.bytes == collective.bytes;
  });
}

}  // namespace mpid::daemon
