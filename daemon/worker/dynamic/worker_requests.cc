#include "daemon/worker/dynamic/worker_requests.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/net/foreign_links.h"
#include "daemon/worker/launch/rank_environment.h"
#include "daemon/worker/launch/universe.h"
#include "proto/worker_request.h"

namespace mpid::daemon {
namespace {

using proto::Words;
using proto::WorkerRequest;

// One worker request. Words that its question lacks are empty.
class Caller {
 public:
  explicit Caller(std::vector<shm::UniqueFd> descriptors)
      : text_(std::move(descriptors[0])),
        done_(std::move(descriptors[1])),
        question_(proto::ReadWords(text_.get())) {}

  bool has_more() const { return next_ < question_.size(); }
  std::string Word() { return has_more() ? std::move(question_[next_++]) : ""; }
  uint32_t Number() { return static_cast<uint32_t>(proto::NumberIn(Word())); }

  void Answer(Words words, absl::string_view error = "") const {
    words.emplace(words.begin(), error);
    if (!proto::WriteWords(text_.get(), words)) return;
    [[maybe_unused]] const ssize_t ignored = write(done_.get(), "", 1);  // It may have ended.
  }

 private:
  const shm::UniqueFd text_;
  const shm::UniqueFd done_;
  Words question_;
  size_t next_ = 0;
};

OnAnswer PassTo(std::shared_ptr<Caller> caller) {
  return [caller = std::move(caller)](const v1::DynamicAnswer& answer) {
    Words words;
    if (!answer.names().empty()) return caller->Answer({answer.names(0).port()});
    if (answer.has_contact()) {
      words = {absl::StrCat(answer.contact().world()), absl::StrCat(answer.contact().rank())};
    }
    caller->Answer(std::move(words), answer.error());
  };
}

void Describe(const WorldStore& worlds, Caller& caller) {
  const bool with_worker = caller.Number() != 0;
  const bool for_other_machine = caller.Number() != 0;
  v1::Cards cards;
  while (caller.has_more()) worlds.DescribeWorld(caller.Number(), cards);
  const absl::Status described =
      with_worker ? worlds.DescribeWorker(for_other_machine, cards) : absl::OkStatus();
  caller.Answer({cards.SerializeAsString()}, described.message());
}

void Hold(const WorkerRequestDesk& desk, ops::ProcessId rank, bool connected, Caller& caller) {
  v1::Cards cards;
  const absl::Status learnt = cards.ParseFromString(caller.Word())
                                  ? desk.worlds.Learn(cards)
                                  : absl::DataLossError("the other processes' cards are garbled");
  int ended = 0;
  while (caller.has_more()) ended += desk.holds.Add(rank, caller.Number(), connected) ? 0 : 1;
  caller.Answer({absl::StrCat(ended)}, learnt.message());
}

Words HostsAndSlots(const Universe& universe) {
  Words words;
  for (const Universe::Host& host : universe.hosts()) {
    words.insert(words.end(), {host.name, absl::StrCat(host.slots)});
  }
  return words;
}

v1::PublishedName ReadName(Caller& caller) {
  v1::PublishedName entry;
  entry.set_name(caller.Word());
  entry.set_port(caller.Word());
  return entry;
}

// The children start with what the launcher gave the program that spawns them.
v1::SpawnRequest ReadSpawn(const v1::ProgramContext& inherited, Caller& caller) {
  v1::SpawnRequest request;
  request.set_port(caller.Word());
  while (caller.has_more()) {
    v1::SpawnedProgram& program = *request.add_programs();
    program.mutable_program()->set_ranks(caller.Number());
    const std::string hosts = caller.Word();
    for (const absl::string_view host : absl::StrSplit(hosts, ',', absl::SkipWhitespace())) {
      program.add_hosts(std::string(absl::StripAsciiWhitespace(host)));
    }
    v1::ProgramContext& context = *program.mutable_context() = inherited;
    context.set_directory(caller.Word());
    if (const std::string path = caller.Word(); !path.empty()) {
      context.set_path(absl::StrCat(path, inherited.path().empty() ? "" : ":", inherited.path()));
    }
    for (uint32_t left = caller.Number(); left > 0 && caller.has_more(); --left) {
      context.add_environment(caller.Word());
    }
    uint32_t left = caller.Number();
    do {
      program.mutable_program()->add_arguments(caller.Word());
    } while (--left > 0 && caller.has_more());
  }
  return request;
}

}  // namespace

void RunWorkerRequest(const WorkerRequestDesk& desk, ops::ProcessId rank,
                      std::vector<shm::UniqueFd> descriptors) {
  if (descriptors.size() != 2) return;
  const auto caller = std::make_shared<Caller>(std::move(descriptors));
  if (!caller->has_more()) {
    return caller->Answer({}, absl::StrCat("the call's arguments are more than ",
                                           proto::kMostWorkerRequestBytes >> 20, " MiB"));
  }
  v1::Commission commission;
  switch (static_cast<WorkerRequest>(caller->Number())) {
    case WorkerRequest::kMachine:
      return caller->Answer({absl::StrCat(MachineIdentity())});
    case WorkerRequest::kDescribe:
      return Describe(desk.worlds, *caller);
    case WorkerRequest::kHold:
      return Hold(desk, rank, /*connected=*/true, *caller);
    case WorkerRequest::kWatch:
      return Hold(desk, rank, /*connected=*/false, *caller);
    case WorkerRequest::kOpenPort:
      return caller->Answer({desk.ports.Open(rank)});
    case WorkerRequest::kClosePort:
      desk.ports.Close(caller->Word());
      return caller->Answer({});
    case WorkerRequest::kFindPort:
      return desk.ports.Find(rank, caller->Word(), PassTo(caller));
    case WorkerRequest::kUniverse:
      return caller->Answer(HostsAndSlots(Universe(desk.job.spec(), desk.cpus)));
    case WorkerRequest::kParentPort:
      return caller->Answer({desk.world.context().parent_port()});
    case WorkerRequest::kPublish:
      *commission.mutable_publish() = ReadName(*caller);
      break;
    case WorkerRequest::kUnpublish:
      *commission.mutable_unpublish() = ReadName(*caller);
      break;
    case WorkerRequest::kLookUp:
      commission.set_look_up(caller->Word());
      break;
    case WorkerRequest::kSpawn:
      *commission.mutable_spawn() = ReadSpawn(ContextOf(desk.world, rank.rank), *caller);
      break;
    default:
      return;
  }
  desk.courier.Ask(0, std::move(commission), PassTo(caller));
}

}  // namespace mpid::daemon
