#include "daemon/worker/launch/remote_shells.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "daemon/worker/launch/rank_environment.h"
#include "os/process.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

using std::chrono::seconds;

constexpr seconds kSshPatience(20);
constexpr seconds kSrunPatience(120);  // A step may have to wait for a node's prolog.
constexpr seconds kEndPatience(2);
constexpr size_t kMostBytesKept = 2048;

// What ssh or Slurm sets for one node, and would be wrong if it came from the launcher's.
constexpr const char* kVariablesOfNode[] = {
    "SSH_AUTH_SOCK",      "KRB5CCNAME",           "SLURMD_NODENAME",
    "SLURM_CPUS_ON_NODE", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
};

// What srun reads as options for each task. They are meant for ranks, and would leave a worker,
// with all of its ranks, the share of one. Which name gives the CPUs depends on Slurm's version.
constexpr absl::string_view kVariablesOfTask[] = {
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_THREADS_PER_CORE",
    "SLURM_HINT",
    "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    "SLURM_CPUS_PER_GPU",
    "SLURM_GPUS_PER_TASK",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_NTASKS_PER_TRES",
    "SLURM_GPU_BIND",
    "SLURM_TRES_BIND",
    "SLURM_MEM_BIND",
};

// The ranks still get all of the launcher's, which travels with the job.
std::vector<std::string> EnvironmentOfShell() {
  std::vector<std::string> entries = os::Environment();
  std::erase_if(entries, [](absl::string_view entry) {
    return absl::c_linear_search(kVariablesOfTask, entry.substr(0, entry.find('=')));
  });
  return entries;
}

std::vector<std::string> SshCommand(const std::string& host, const v1::Settings& settings) {
  // The user's options come first, and ssh keeps the first value that it gets.
  std::vector<std::string> words = absl::StrSplit(settings.ssh(), ' ', absl::SkipEmpty());
  const std::string worker = os::InstalledPath(os::kWorkerPath);
  words.insert(
      words.end(),
      {"-T", "-x", "-oBatchMode=yes", "-oConnectTimeout=5", "-oControlMaster=no", "--", host,
       absl::StrCat("exec '", absl::StrReplaceAll(worker, {{"'", "'\\''"}}), "' ", kRemoteFlag)});
  return words;
}

std::vector<std::string> SrunCommand(const std::vector<std::string>& hosts) {
  return {"srun",
          absl::StrCat("--nodelist=", absl::StrJoin(hosts, ",")),
          absl::StrCat("--nodes=", hosts.size()),
          absl::StrCat("--ntasks=", hosts.size()),
          "--ntasks-per-node=1",
          "--distribution=block",
          "--overlap",
          "--cpu-bind=none",
          "--mpi=none",
          "--input=all",
          "--export=ALL",
          "--chdir=/",
          "--wait=0",
          "--kill-on-bad-exit=0",
          "--job-name=mpid",
          os::InstalledPath(os::kWorkerPath),
          kRemoteFlag};
}

std::vector<std::string> PrintableLines(absl::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(text, absl::ByAnyChar("\r\n"), absl::SkipEmpty());
  for (std::string& line : lines) line = proto::Printable(line);
  return lines;
}

}  // namespace

absl::StatusOr<v1::Assignment> ReadRemoteAssignment(int input) {
  v1::StartWorkers request;
  if (!request.ParseFromFileDescriptor(input) || request.nodes().empty()) {
    return absl::InvalidArgumentError("standard input holds no job; does a login script read it?");
  }
  v1::Assignment job = request.assignment();
  job.set_node(request.nodes(0));
  if (absl::Status valid = proto::Validate(job); !valid.ok()) return valid;
  if (job.spec().launch() == v1::LAUNCH_SRUN) {
    const std::string here(absl::NullSafeStringView(getenv("SLURMD_NODENAME")));
    const auto& nodes = job.spec().nodes();
    const auto own = std::find_if(nodes.begin(), nodes.end(),
                                  [&](const v1::Node& node) { return node.name() == here; });
    if (own == nodes.end()) return absl::NotFoundError("srun chose a node that is not the job's");
    job.set_node(own - nodes.begin());
  }
  auto& stored = *job.mutable_context()->mutable_environment();
  std::vector<std::string> entries(stored.begin(), stored.end());
  for (const char* name : kVariablesOfNode) {
    if (const char* value = getenv(name)) SetVariable(entries, name, value);
  }
  stored.Assign(entries.begin(), entries.end());
  clearenv();
  for (const std::string& entry : entries) {
    const size_t equals = entry.find('=');
    setenv(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1, 1);
  }
  return job;
}

absl::Status RemoteShells::Start(const v1::StartWorkers& request) {
  if (request.nodes().empty()) return absl::OkStatus();
  if (spec_.launch() == v1::LAUNCH_SRUN) return Run(request);
  v1::StartWorkers one = request;
  for (const uint32_t node : request.nodes()) {
    one.clear_nodes();
    one.add_nodes(node);
    if (absl::Status started = Run(one); !started.ok()) return started;
  }
  return absl::OkStatus();
}

absl::Status RemoteShells::Run(const v1::StartWorkers& request) {
  std::vector<std::string> hosts;
  for (const uint32_t node : request.nodes()) {
    hosts.push_back(spec_.nodes(static_cast<int>(node)).name());
  }
  const bool by_ssh = spec_.launch() == v1::LAUNCH_SSH;
  std::vector<std::string> words =
      by_ssh ? SshCommand(hosts[0], spec_.settings()) : SrunCommand(hosts);
  const std::string name = proto::Printable(words[0]);
  words[0] = FindProgram(words[0], "");

  const shm::UniqueFd input(memfd_create("mpid-job", MFD_CLOEXEC));
  std::optional<os::FdPair> output = os::Pipe();
  if (!input || !output || !request.SerializeToFileDescriptor(input.get())) {
    return absl::ErrnoToStatus(errno, "cannot prepare the input of " + name);
  }
  lseek(input.get(), 0, SEEK_SET);
  const pid_t pid = os::Spawn({
      .arguments = words,
      .environment = EnvironmentOfShell(),
      .descriptors = {input.get(), output->second.get(), output->second.get()},
  });
  if (pid < 0) {
    return absl::ErrnoToStatus(
        errno, absl::StrFormat("cannot run '%s' to reach %s", name, proto::Printable(hosts[0])));
  }
  Shell& shell = shells_.emplace_back();
  shell.nodes.assign(request.nodes().begin(), request.nodes().end());
  shell.pid = pid;
  shell.kill_switch = KillSwitch::Arm(-pid);
  shell.output = std::move(output->first);
  shell.watch = loop_.Watch(shell.output.get(), [this, &shell] { Read(shell); });
  const seconds patience = by_ssh ? kSshPatience : kSrunPatience;
  shell.patience = loop_.After(patience, [this, &shell, patience] {
    FailIfMissing(shell, absl::StrFormat("no worker called within %d s", patience.count()));
  });
  return absl::OkStatus();
}

void RemoteShells::Read(Shell& shell) {
  std::array<char, 4096> bytes;
  const ssize_t count = read(shell.output.get(), bytes.data(), bytes.size());
  if (count <= 0) {
    shell.watch.reset();
    shell.output.reset();
    return FailIfMissing(shell, "");
  }
  const absl::string_view text(bytes.data(), count);
  if (!MissingNodes(shell).empty()) {
    // A banner or a login script's words, unless the start fails.
    shell.said.append(text.data(), text.size());
    shell.said.erase(0, shell.said.size() - std::min(shell.said.size(), kMostBytesKept));
  } else if (!silent_) {
    for (const std::string& line : PrintableLines(text)) events_.on_warning(line);
  }
}

std::string RemoteShells::MissingNodes(const Shell& shell) const {
  std::vector<std::string> names;
  for (const uint32_t node : shell.nodes) {
    if (events_.has_called(node)) continue;
    names.push_back(proto::Printable(spec_.nodes(static_cast<int>(node)).name()));
  }
  return absl::StrJoin(names, ", ");
}

void RemoteShells::FailIfMissing(const Shell& shell, const std::string& what) {
  const std::string missing = MissingNodes(shell);
  if (missing.empty() || silent_) return;
  std::vector<std::string> causes = PrintableLines(shell.said);
  if (!what.empty()) causes.push_back(what);
  if (causes.empty()) causes.emplace_back("it ended without a word");
  events_.on_start_failed(absl::StrFormat("cannot start the job on %s by %s: %s", missing,
                                          spec_.launch() == v1::LAUNCH_SSH ? "ssh" : "srun",
                                          absl::StrJoin(causes, "; ")));
}

void RemoteShells::AwaitEnd() {
  bool waiting = true;
  const os::Subscription patience = loop_.After(kEndPatience, [&waiting] { waiting = false; });
  for (Shell& shell : shells_) {
    // An ssh that has no worker yet may be hanging, and has nothing to tidy up.
    if (spec_.launch() == v1::LAUNCH_SSH && !MissingNodes(shell).empty()) continue;
    while (waiting && shell.output) loop_.RunOnce();
  }
}

std::vector<pid_t> RemoteShells::processes() const {
  std::vector<pid_t> pids;
  for (const Shell& shell : shells_) {
    if (shell.output) pids.push_back(shell.pid);
  }
  return pids;
}

}  // namespace mpid::daemon
