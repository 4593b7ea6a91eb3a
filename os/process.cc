#include "os/process.h"

#include <fcntl.h>
#include <spawn.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "shm/unique_fd.h"

namespace mpid::os {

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
  const int count = static_cast<int>(command.descriptors.size());
  // Copies above the targets, so that no dup2 overwrites the source of a later one.
  std::vector<shm::UniqueFd> sources(count);
  for (int target = 0; target < count; ++target) {
    if (command.descriptors[target] == kNullDevice) continue;
    sources[target].reset(fcntl(command.descriptors[target], F_DUPFD_CLOEXEC, count));
    if (!sources[target] && errno != EBADF) return -1;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    if (sources[target]) {
      posix_spawn_file_actions_adddup2(&actions, sources[target].get(), target);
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
