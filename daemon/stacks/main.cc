// mpid-stacks PID...: sends the stacks of each process to its standard output, a socket, as one
// v1::RankFindings of proto/channel.h.
//
// It is a program apart so that the worker need not load libdw, nor sort a tracer's events from
// those of its children. A thread stands still only while its stack is walked, and if this program
// dies, the kernel lets it go on.
#include <cxxabi.h>
#include <dirent.h>
#include <elfutils/libdwfl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "proto/channel.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::daemon {
namespace {

constexpr size_t kMostFrames = 256;

using Addresses = std::vector<Dwarf_Addr>;  // The innermost first.

std::vector<pid_t> ThreadsOf(pid_t process) {
  std::vector<pid_t> threads = {process};
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(
      opendir(absl::StrCat("/proc/", process, "/task").c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (pid_t thread = 0; absl::SimpleAtoi(entry->d_name, &thread) && thread != process) {
      threads.push_back(thread);
    }
  }
  return threads;
}

int AddFrame(Dwfl_Frame* frame, void* opaque) {
  Addresses& addresses = *static_cast<Addresses*>(opaque);
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  addresses.push_back(is_exact ? address : address - 1);  // The call is before where it returns to.
  return addresses.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

// Unlike PTRACE_ATTACH, this sends no signal that the program or its parent could see.
absl::StatusOr<Addresses> Walk(Dwfl* process, pid_t thread) {
  int status = 0;
  if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0 ||
      ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) != 0 ||
      waitpid(thread, &status, __WALL) != thread) {
    return absl::UnavailableError(absl::StrCat(
        "cannot trace it: ", strerror(errno),
        errno == EPERM ? "; is a debugger attached, or ptrace forbidden on this node?" : ""));
  }
  Addresses addresses;
  dwfl_getthread_frames(process, thread, AddFrame, &addresses);
  // It may have stopped for a signal of its own, which it must still get.
  const intptr_t signal = WIFSTOPPED(status) && status >> 16 == 0 ? WSTOPSIG(status) : 0;
  ptrace(PTRACE_DETACH, thread, nullptr, signal);
  return addresses;
}

std::string Demangled(const std::string& symbol) {
  std::string name = symbol.substr(0, symbol.find('@'));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return plain ? plain.get() : name;
}

// A job's ranks have most frames in common, and reading a module's line table takes long.
class Symbols {
 public:
  v1::Frame FrameAt(Dwfl* process, Dwarf_Addr address) {
    Dwfl_Module* module = dwfl_addrmodule(process, address);
    Dwarf_Addr start = 0;
    const char* path =
        dwfl_module_info(module, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
    const auto [entry, is_new] = known_.try_emplace({path != nullptr ? path : "", address - start});
    v1::Frame& frame = entry->second;
    if (!is_new) return frame;
    frame.set_module(entry->first.first);
    frame.set_offset(entry->first.second);
    if (const char* name = dwfl_module_addrname(module, address))
      frame.set_function(Demangled(name));
    int line = 0;
    if (const char* file = dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, &line,
                                         nullptr, nullptr, nullptr)) {
      frame.set_file(file);
      frame.set_line(line);
    }
    return frame;
  }

 private:
  std::map<std::pair<std::string, Dwarf_Addr>, v1::Frame> known_;
};

v1::RankFindings StacksOf(pid_t pid, Symbols& symbols) {
  static const Dwfl_Callbacks kCallbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                            .find_debuginfo = dwfl_standard_find_debuginfo};
  v1::RankFindings findings;
  findings.set_pid(pid);
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> process(dwfl_begin(&kCallbacks), dwfl_end);
  int error = dwfl_linux_proc_report(process.get(), pid);
  if (error == 0) error = dwfl_report_end(process.get(), nullptr, nullptr);
  if (error == 0)
    error = dwfl_linux_proc_attach(process.get(), pid, /*assume_ptrace_stopped=*/true);
  if (error != 0) {
    findings.set_error(
        absl::StrCat("cannot read its modules: ", error > 0 ? strerror(error) : dwfl_errmsg(-1)));
    return findings;
  }
  for (const pid_t thread : ThreadsOf(pid)) {
    const absl::StatusOr<Addresses> addresses = Walk(process.get(), thread);
    if (!addresses.ok()) {
      if (thread == pid) findings.set_error(std::string(addresses.status().message()));
      continue;  // Another may have just ended.
    }
    v1::Stack& stack = *findings.add_stacks();
    stack.set_thread(thread);
    std::for_each(addresses->rbegin(), addresses->rend(), [&](Dwarf_Addr address) {
      *stack.add_frames() = symbols.FrameAt(process.get(), address);
    });
  }
  return findings;
}

}  // namespace
}  // namespace mpid::daemon

int main(int argc, char** argv) {
  unsetenv("DEBUGINFOD_URLS");  // A download would take longer than mpictl waits.
  mpid::proto::Channel worker{mpid::shm::UniqueFd(STDOUT_FILENO)};
  mpid::daemon::Symbols symbols;
  for (int index = 1; index < argc; ++index) {
    pid_t pid = 0;
    if (!absl::SimpleAtoi(argv[index], &pid)) return 2;
    if (!worker.Send(mpid::daemon::StacksOf(pid, symbols))) return 1;
  }
  return 0;
}
