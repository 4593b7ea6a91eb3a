#include "clientlib/dynamic/spawn.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <optional>
#include <utility>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/accessors.h"
#include "clientlib/comm/bridge.h"
#include "clientlib/comm/worker_request.h"
#include "clientlib/core/error.h"
#include "clientlib/dynamic/ports.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

struct Parent {
  bool met = false;
  RefPtr<Comm> comm;
  uint64_t handles = 0;
};

// Never destroyed, for programs' exit handlers.
Parent& TheParent() {
  static auto& parent = *new Parent;
  return parent;
}

// `path` as it is seen from this process's folder.
std::string Absolute(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) {
    Fail(ErrorClass::kSpawn, "this process's folder has no path; has it been removed?");
  }
  return folder.data() + (path.empty() ? "" : "/" + path);
}

void Append(const std::vector<std::string>& list, Words& words) {
  words.push_back(std::to_string(list.size()));
  words.insert(words.end(), list.begin(), list.end());
}

void Append(SpawnedProgram program, Words& words) {
  const std::string directory = Absolute(program.directory);
  std::string& command = program.arguments.at(0);
  // A relative command is meant from the children's folder, or else from the parent's.
  if (!command.starts_with('/') && access((directory + "/" + command).c_str(), X_OK) != 0 &&
      command.find('/') != std::string::npos && access(command.c_str(), X_OK) == 0) {
    command = Absolute(command);
  }
  words.insert(words.end(),
               {std::to_string(program.ranks), program.hosts, directory, program.path});
  Append(program.environment, words);
  Append(program.arguments, words);
}

}  // namespace

RefPtr<Comm> Spawn(Comm& comm, int root, const std::function<SpawnedPrograms()>& describe,
                   const std::function<void(int64_t, ErrorClass)>& report) {
  SpawnedPrograms programs;
  const auto size = static_cast<int64_t>(proto::NumberIn(AtRoot(RequireIntra(comm), root, [&] {
    programs = describe();
    int64_t ranks = 0;
    for (const SpawnedProgram& program : programs) ranks += program.ranks;
    if (ranks == 0) Fail(ErrorClass::kArg, "maxprocs is 0; it must be positive");
    return std::to_string(ranks);
  })));
  try {
    std::optional<TemporaryPort> port;
    AtRoot(comm, root, [&] {
      Words question{port.emplace().name()};
      for (SpawnedProgram& program : programs) Append(std::move(program), question);
      AskWorker(WorkerRequest::kSpawn, std::move(question), ErrorClass::kSpawn);
      return std::string();
    });
    RefPtr<Comm> children = CommAccept(port ? port->name() : "", nullptr, root, comm);
    report(size, ErrorClass::kSuccess);
    return children;
  } catch (const Error& error) {
    report(size, error.code());
    throw;
  }
}

SpawnedProgram ReadProgram(const char* command, char** argv, int maxprocs, const Info* info) {
  if (command == nullptr || *command == '\0') Fail(ErrorClass::kArg, "command is null or empty");
  if (maxprocs < 0) Fail(ErrorClass::kArg, "maxprocs is %d; it cannot be negative", maxprocs);
  const auto hint = [info](const char* key) { return std::string(Hint(info, key).value_or("")); };
  SpawnedProgram program{{command}, maxprocs, hint("host"), hint("wdir"), hint("path")};
  for (; argv != nullptr && *argv != nullptr; ++argv) program.arguments.emplace_back(*argv);
  return program;
}

SpawnedPrograms ReadPrograms(int count, char** commands, char*** argvs, const int* maxprocs,
                             const std::function<const Info*(int)>& info_at) {
  if (count <= 0) Fail(ErrorClass::kArg, "count is %d; it must be positive", count);
  if (commands == nullptr || maxprocs == nullptr) {
    Fail(ErrorClass::kArg, "array_of_%s is null", commands == nullptr ? "commands" : "maxprocs");
  }
  SpawnedPrograms programs;
  programs.reserve(count);
  for (int at = 0; at < count; ++at) {
    programs.push_back(ReadProgram(commands[at], argvs != nullptr ? argvs[at] : nullptr,
                                   maxprocs[at], info_at(at)));
  }
  return programs;
}

void MeetParents() {
  if (!Job().spawned() || std::exchange(TheParent().met, true)) return;
  const RefPtr<Comm> world = MakeRef<Comm>(
      ContextDigest().Add(Self().world).Add("parents").context(), Group::World(nullptr));
  // The spawn has succeeded once the first rank calls, so all must be here before that.
  AwaitAllRanks(*world);
  const std::string port = world->rank() == 0 ? AskWorker(WorkerRequest::kParentPort).at(0) : "";
  TheParent().comm = CommConnect(port, nullptr, 0, *world);
  CommSetName(*TheParent().comm, "MPI_COMM_PARENT");
  world->Close();
}

RefPtr<Comm> CommGetParent() {
  ++TheParent().handles;
  return TheParent().comm;
}

void ForgetIfParent(Comm& comm) {
  Parent& parent = TheParent();
  if (parent.comm.get() != &comm) return;
  // Each call of MPI_Comm_get_parent has given the same one, and the program frees it once.
  for (; parent.handles > 1; --parent.handles) comm.DropHandle(Comm::kKind);
  parent.comm = {};
}

}  // namespace mpid::lib
