// Finds and starts the other programs of this installation.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpid::os {

inline constexpr std::string_view kDaemonPath = "bin/mpid";
inline constexpr std::string_view kWorkerPath = "libexec/mpid-worker";
inline constexpr std::string_view kStacksPath = "libexec/mpid-stacks";

// `relative` in the installation that holds `file`, which is one folder below its top.
std::string InstalledPath(std::string_view relative, const char* file = "/proc/self/exe");

inline constexpr int kNullDevice = -1;

struct Command {
  std::vector<std::string> arguments;                   // The first is the program's path.
  std::optional<std::vector<std::string>> environment;  // By default, this process's.
  std::vector<int> descriptors;                         // These become its 0, 1, 2 and so on.
  bool inherit_other_descriptors = false;
};

// Starts `command` in a session of its own, with no signal blocked. Returns -1 and sets errno if it
// cannot.
pid_t Spawn(const Command& command);

// The same, but as a child of this process's parent, with this process's environment and no other
// descriptors.
pid_t SpawnSibling(const Command& command);

// The form that exec takes. It points into `words`.
std::vector<char*> NullTerminated(const std::vector<std::string>& words);

std::vector<std::string> Environment();
std::string HostName();

}  // namespace mpid::os
