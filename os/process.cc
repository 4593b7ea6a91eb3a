#include "os/process.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstddef>
#include <cstdlib>

#include "shm/unique_fd.h"

namespace mpid::os {
namespace {

// Copies above the targets, so that no dup2 overwrites the source of a later one. Empty for the
// null device.
std::optional<std::vector<shm::UniqueFd>> SourcesOf(const Command& command) {
  const int count = static_cast<int>(command.descriptors.size());
  std::vector<shm::UniqueFd> sources(count);
  for (int target = 0; target < count; ++target) {
    if (command.descriptors[target] == kNullDevice) continue;
    sources[target].reset(fcntl(command.descriptors[target], F_DUPFD_CLOEXEC, count));
    if (!sources[target] && errno != EBADF) return std::nullopt;
  }
  return sources;
}

// Shared with the sibling, which runs in this memory until it execs.
struct Start {
  std::vector<shm::UniqueFd> sources;
  std::vector<char*> arguments;
  int error = 0;
};

// Only system calls are safe here.
int BecomeSibling(void* argument) {
  Start& start = *static_cast<Start*>(argument);
  setsid();
  int target = 0;
  for (const shm::UniqueFd& source : start.sources) {
    dup2(source ? source.get() : open("/dev/null", O_RDWR), target++);
  }
  closefrom(target);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execv(start.arguments[0], start.arguments.data());
  start.error = errno;
  return 1;
}

}  // namespace

std::string InstalledPath(std::string_view relative, const char* file) {
  char resolved[PATH_MAX];
  if (realpath(file, resolved) == nullptr) {
    // /proc/self/exe still tells the folder after an upgrade has replaced the running program.
    resolved[std::max<ssize_t>(0, readlink(file, resolved, sizeof resolved - 1))] = '\0';
  }
  std::string path = resolved;
  for (int level = 0; level < 2; ++level) path = path.substr(0, path.rfind('/'));
  return path.append("/").append(relative);
}

pid_t Spawn(const Command& command) {
  const std::optional<std::vector<shm::UniqueFd>> sources = SourcesOf(command);
  if (!sources) return -1;
  const int count = static_cast<int>(sources->size());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    if (const shm::UniqueFd& source = (*sources)[target]) {
      posix_spawn_file_actions_adddup2(&actions, source.get(), target);
    } else {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    }
  }
  if (!command.inherit_other_descriptors) posix_spawn_file_actions_addclosefrom_np(&actions, count);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  pid_t pid = -1;
  const int error =
      posix_spawn(&pid, command.arguments[0].c_str(), &actions, &attributes,
                  NullTerminated(command.arguments).data(),
                  command.environment ? NullTerminated(*command.environment).data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? pid : -1;
}

pid_t SpawnSibling(const Command& command) {
  constexpr size_t kStackBytes = 64 << 10;
  std::optional<std::vector<shm::UniqueFd>> sources = SourcesOf(command);
  if (!sources) return -1;
  Start start{*std::move(sources), NullTerminated(command.arguments)};
  std::vector<std::max_align_t> stack(kStackBytes / sizeof(std::max_align_t));
  // Or the program's handlers could run in the sibling, until it has left the program's group.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t pid = clone(BecomeSibling, stack.data() + stack.size(),
                          CLONE_PARENT | CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (start.error == 0) return pid;
  errno = start.error;
  return -1;
}

std::vector<char*> NullTerminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> Environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return name;
}

}  // namespace mpid::os
