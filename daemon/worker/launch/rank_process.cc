#include "daemon/worker/launch/rank_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace mpid::daemon {
namespace {

constexpr size_t kChildStackBytes = 64 << 10;

// Shared with the child, which runs in the worker's memory until it execs.
struct Start {
  const RankCommand& command;
  const v1::JobContext& context;
  std::vector<cpu_set_t> cpus;
  pid_t worker = getpid();
  int error = 0;
};

// posix_spawn can set neither limits, CPUs nor a parent-death signal. Only system calls are safe
// here.
int BecomeRank(void* argument) {
  Start& start = *static_cast<Start*>(argument);
  setpgid(0, 0);
  // This covers the moment before the kill switch is armed.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != start.worker) _exit(1);
  for (int fd = 0; fd < 3; ++fd) dup2(start.command.standard_streams[fd], fd);
  if (const std::optional<int> kept = start.command.only_further_descriptor) {
    if (close_range(3, *kept - 1, 0) != 0) {
      for (int fd = 3; fd < *kept; ++fd) close(fd);  // Before Linux 5.9.
    }
    closefrom(*kept + 1);
  }
  for (const v1::Limit& wanted : start.context.limits()) {
    rlimit limit{};
    if (getrlimit(wanted.resource(), &limit) != 0 || limit.rlim_cur == wanted.value()) continue;
    limit.rlim_cur = std::min<rlim_t>(wanted.value(), limit.rlim_max);
    setrlimit(wanted.resource(), &limit);
  }
  if (!start.cpus.empty()) {
    sched_setaffinity(0, start.cpus.size() * sizeof(cpu_set_t), start.cpus.data());
  }
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  // Unlike execve, this hands a script with no "#!" line to the shell.
  execvpe(start.command.program.c_str(), start.command.arguments.data(),
          start.command.environment.data());
  start.error = errno;
  return 1;
}

std::vector<pid_t> Children(const std::vector<pid_t>& spared) {
  std::vector<pid_t> children;
  const std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
  while (const dirent* entry = processes ? readdir(processes.get()) : nullptr) {
    pid_t pid = 0;
    siginfo_t ignored;
    if (absl::SimpleAtoi(entry->d_name, &pid) &&
        std::count(spared.begin(), spared.end(), pid) == 0 &&
        waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
      children.push_back(pid);
    }
  }
  return children;
}

}  // namespace

std::string FindProgram(const std::string& name, const std::string& folders) {
  if (name.find('/') != std::string::npos) return name;
  const char* usual = getenv("PATH");
  const std::string all =
      absl::StrCat(folders, folders.empty() ? "" : ":", usual ? usual : "/bin:/usr/bin");
  for (const absl::string_view folder : absl::StrSplit(all, ':')) {
    std::string path = absl::StrCat(folder.empty() ? "." : folder, "/", name);
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return "./" + name;
}

pid_t StartRank(const RankCommand& command, const v1::JobContext& context) {
  Start start{command, context};
  for (const uint32_t cpu : command.cpus) {
    start.cpus.resize(std::max<size_t>(start.cpus.size(), cpu / CPU_SETSIZE + 1));
    CPU_SET(cpu % CPU_SETSIZE, &start.cpus[cpu / CPU_SETSIZE]);
  }
  // execvpe copies the arguments' pointers to the stack.
  std::vector<std::max_align_t> stack(kChildStackBytes / sizeof(std::max_align_t) +
                                      command.arguments.size());
  const pid_t pid =
      clone(BecomeRank, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  if (pid < 0 || start.error == 0) return pid;
  waitpid(pid, nullptr, 0);
  errno = start.error;
  return -1;
}

std::optional<KillSwitch> KillSwitch::Arm(pid_t target) {
  // Closing one end of a pipe signals the owner of the other. Either may be closed first.
  std::optional<os::FdPair> pipe = os::Pipe();
  if (!pipe) return std::nullopt;
  for (const int end : {pipe->first.get(), pipe->second.get()}) {
    if (fcntl(end, F_SETOWN, target) != 0 || fcntl(end, F_SETSIG, SIGKILL) != 0 ||
        fcntl(end, F_SETFL, O_ASYNC) != 0) {
      return std::nullopt;
    }
  }
  return KillSwitch(*std::move(pipe));
}

void KillSwitch::Disarm() {
  for (const int end : {pipe_.first.get(), pipe_.second.get()}) fcntl(end, F_SETFL, 0);
}

void ReapChildren(const std::function<void(const siginfo_t&)>& on_end) {
  for (;;) {
    siginfo_t how{};
    if (waitid(P_ALL, 0, &how, WEXITED | WNOHANG | WNOWAIT) != 0 || how.si_pid == 0) return;
    on_end(how);
    waitpid(how.si_pid, nullptr, 0);
  }
}

void KillChildren(const std::vector<pid_t>& spared) {
  for (;;) {
    std::vector<pid_t> children = Children(spared);
    std::erase_if(children, [](pid_t child) { return kill(child, SIGKILL) != 0; });
    if (children.empty()) return;
    for (const pid_t child : children) waitpid(child, nullptr, 0);
  }
}

}  // namespace mpid::daemon
