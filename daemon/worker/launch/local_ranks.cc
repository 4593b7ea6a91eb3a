#include "daemon/worker/launch/local_ranks.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "daemon/worker/binding/shares.h"
#include "daemon/worker/launch/ancestry.h"
#include "daemon/worker/launch/rank_environment.h"
#include "daemon/worker/launch/universe.h"
#include "daemon/worker/tree/reports.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::milliseconds kTimeToCleanUp(1000);
// For what ranks leave running behind them with their output, such as tee.
constexpr std::chrono::milliseconds kOutputPatience(1000);

// Two for output, two for a kill switch, and a socket. A core or a wrapper takes a few more.
constexpr uint64_t kDescriptorsPerRank = 5;
constexpr uint64_t kOtherDescriptors = 64;

Surroundings SurroundingsOf(const v1::Assignment& job) {
  return {ClaimCore,
          [&job](uint32_t rank) { return CpusAskedFor(RankEnvironment(job, rank, "")); }};
}

}  // namespace

std::vector<uint32_t> NodeOfEachRank(const v1::JobSpec& spec,
                                     const std::vector<uint32_t>& data_nodes) {
  std::vector<uint32_t> nodes(proto::JobSize(spec));
  for (uint32_t index = 0; index < data_nodes.size(); ++index) {
    for (const uint32_t rank : spec.nodes(static_cast<int>(data_nodes[index])).ranks()) {
      nodes[rank] = index;
    }
  }
  return nodes;
}

absl::Status MakeRoomForDescriptors(uint32_t ranks) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const uint64_t needed = kOtherDescriptors + kDescriptorsPerRank * ranks;
  if (needed <= limit.rlim_max) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("%d ranks need %d open files, but the hard limit is %d; raise ulimit -Hn",
                      ranks, needed, limit.rlim_max));
}

LocalRanks::LocalRanks(os::EventLoop& loop, const v1::Assignment& job,
                       const std::function<void(const v1::Report&)>& report, RankCalls calls)
    : job_(job),
      node_(job.spec().nodes(static_cast<int>(job.node()))),
      host_{loop,
            proto::Printable(node_.name()),
            report,
            job.spec().launch() == v1::LAUNCH_PMI,
            job.spec().id(),
            job.spec().world_number(),
            std::move(calls)},
      placement_(PlaceRanks(job.spec(), job.node(), ThisMachine(), SurroundingsOf(job))),
      profile_(ProfileOf(job.spec(), job.node(), ThisMachine(), SurroundingsOf(job),
                         placement_.cores_taken)),
      output_(loop, job.context().show_partial_lines(), report),
      input_(loop, report),
      trap_(loop, std::bind_front(&LocalRanks::OnForeignMpi, this)),
      attach_server_(
          loop,
          {
              .on_caller = std::bind_front(&LocalRanks::OnCaller, this),
              .on_caller_lost = [this](uint32_t number) { RankNumbered(number).FailUnfinalized(); },
              .on_failure =
                  [this](const absl::Status& status) {
                    host_.report(WorkerFailure(job_, status.message()));
                  },
          }) {
  host_.survives = job.spec().settings().survival() != v1::SURVIVAL_NONE;
}

absl::Status LocalRanks::Start() {
  if (!profile_.ok()) return profile_.status();
  if (absl::Status room = MakeRoomForDescriptors(node_.ranks_size()); !room.ok()) return room;
  umask(job_.context().umask());
  if (absl::Status listening = attach_server_.Listen(); !listening.ok()) return listening;
  if (absl::Status opened = trap_.Open(); !opened.ok()) return opened;
  if (job_.has_input_descriptor()) fcntl(job_.input_descriptor(), F_SETFD, FD_CLOEXEC);
  // The first node's worker is in the launcher's folder already, even if that has no name.
  const shm::UniqueFd folder(job_.node() == 0 ? open(".", O_PATH | O_CLOEXEC) : -1);
  for (int index = 0; index < node_.ranks_size(); ++index) {
    const absl::StatusOr<bool> started = StartOne(index, folder.get());
    if (!started.value_or(false)) return started.status();
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> LocalRanks::StartOne(int index, int launchers_folder) {
  const uint32_t number = node_.ranks(index);
  const v1::ProgramContext& program = ContextOf(job_, number);
  if (absl::Status entered = EnterFolder(program, launchers_folder); !entered.ok()) return entered;
  const shm::UniqueFd input = InputOf(number);
  const shm::UniqueFd out = output_.Open(number, STDOUT_FILENO);
  const shm::UniqueFd errors = output_.Open(number, STDERR_FILENO);
  if (!input || !out || !errors) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const auto& words = job_.spec().programs(proto::ProgramOf(job_.spec(), number)).arguments();
  const std::vector<std::string> arguments(words.begin(), words.end());
  std::vector<std::string> environment =
      RankEnvironment(job_, number, attach_server_.IssueTicket(number));
  trap_.LayIn(environment);
  const RankCommand command{
      .program = FindProgram(arguments[0], program.path()),
      .arguments = os::NullTerminated(arguments),
      .environment = os::NullTerminated(environment),
      .standard_streams = {input.get(), out.get(), errors.get()},
      .cpus = placement_.cpus_of_rank[index],
      .only_further_descriptor =
          host_.world_number != 0 ? std::optional(trap_.ranks_end()) : std::nullopt,
  };
  if (job_.context().report_bindings()) {
    host_.report(Warning(absl::StrFormat("rank %d on %s is %s%s", number, host_.name,
                                         command.cpus.empty() ? "not bound" : "bound to CPUs ",
                                         absl::StrJoin(command.cpus, ","))));
  }
  Rank& rank = ranks_.emplace_back(host_, number);
  const bool started = rank.Start(command, job_.context());
  if (rank.running()) rank_of_child_[rank.child()] = &rank;
  return started;
}

absl::Status LocalRanks::EnterFolder(const v1::ProgramContext& program,
                                     int launchers_folder) const {
  if (program.directory().empty() && job_.node() == 0) {
    // It fails only for a folder that may not be searched, which the worker then has never left.
    [[maybe_unused]] const int ignored = fchdir(launchers_folder);
    return absl::OkStatus();
  }
  const std::string& path =
      program.directory().empty() ? job_.context().directory() : program.directory();
  if (path.empty()) {
    return absl::NotFoundError("the launcher's folder has no path; has it been removed?");
  }
  if (chdir(path.c_str()) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot enter '" + proto::Printable(path) + "'");
}

shm::UniqueFd LocalRanks::InputOf(uint32_t rank) {
  if (!job_.context().has_input_rank() || job_.context().input_rank() != rank) {
    return shm::UniqueFd(open("/dev/null", O_RDONLY | O_CLOEXEC));
  }
  return job_.has_input_descriptor() ? shm::UniqueFd(job_.input_descriptor()) : input_.Open();
}

void LocalRanks::Adopt(std::vector<shm::UniqueFd> sockets) {
  std::vector<pid_t> pids;
  pids.reserve(sockets.size() + 1);
  for (const shm::UniqueFd& socket : sockets) pids.push_back(os::PeerOf(socket.get()).pid);
  // The tasks' common parent admits them to each other, but is of use only if it admits the worker.
  const pid_t parent = pids.size() > 1 ? CommonAncestor(pids) : 0;
  pids.push_back(getpid());
  if (parent != 0 && CommonAncestor(pids) == parent) tracer_ = parent;
  for (int index = 0; index < node_.ranks_size(); ++index) {
    ranks_.emplace_back(host_, node_.ranks(index));
    if (profile_.ok()) {  // Their launcher may have bound them.
      profile_->domains[index] = ThisMachine().DomainOf(CpusOf(pids[index]));
    }
    attach_server_.Trust(node_.ranks(index), std::move(sockets[index]));
  }
}

Rank& LocalRanks::RankNumbered(uint32_t number) {
  return ranks_[proto::LocalRank(node_, number).value_or(0)];
}

void LocalRanks::AdmitCallers() {
  auto callers = std::exchange(held_callers_, std::nullopt);
  for (auto& [number, socket] : callers.value()) OnCaller(number, std::move(socket));
}

void LocalRanks::OnCaller(uint32_t number, shm::UniqueFd socket) {
  if (held_callers_) return held_callers_->push_back({number, std::move(socket)});
  // The signals that end the job have passed it by.
  if (stopping_ && host_.under_srun) return RefuseAttach(socket.get(), "the job is ending");
  const uint32_t size = proto::JobSize(job_.spec());
  proto::AttachReply reply{
      .world = host_.world,
      .spawned = !job_.context().parent_port().empty(),
      .rank = static_cast<int32_t>(number),
      .size = static_cast<int32_t>(size),
      .app_number = proto::ProgramOf(job_.spec(), number),
      .universe_size =
          static_cast<int32_t>(UniverseSize(job_.spec(), size, ThisMachine().usable_cpus)),
      .tracer = job_.spec().settings().allow_attach() ? proto::kAnyTracer : tracer_,
  };
  proto::SetText(reply.processor_name, node_.name());
  Rank& rank = RankNumbered(number);
  rank.Attach(std::move(socket), reply);
  if (!rank.attached() || std::exchange(any_attached_, true)) return;
  v1::Report report;
  report.set_initialized(number);
  host_.report(report);
}

void LocalRanks::OnForeignMpi(pid_t process, const std::string& what) {
  const auto child = rank_of_child_.find(getpgid(process));
  const std::string who =
      child == rank_of_child_.end() ? "a rank" : absl::StrFormat("rank %s", child->second->name());
  host_.report(Failure(absl::StrFormat("%s on %s %s", who, host_.name, what)));
}

void LocalRanks::OnChildEnded(const siginfo_t& how) {
  trap_.Check();
  if (const auto entry = rank_of_child_.extract(how.si_pid)) entry.mapped()->OnChildEnded(how);
}

void LocalRanks::Signal(int signal) {
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) {
    asked_to_end_ = true;
    host_.survives = false;
  }
  for (const Rank& rank : ranks_) rank.Signal(signal);
}

void LocalRanks::Stop(bool at_once) {
  const bool was_stopping = std::exchange(stopping_, true);
  if (at_once) return Signal(SIGKILL);
  if (was_stopping) return;
  // A second signal would cut short the handlers of the first.
  if (!asked_to_end_) Signal(SIGTERM);
  Signal(SIGCONT);
  kill_timer_ = host_.loop.After(kTimeToCleanUp, [this] { Signal(SIGKILL); });
}

bool LocalRanks::Settle() {
  if (!rank_of_child_.empty() || attach_server_.awaits_trusted_caller() ||
      std::any_of(ranks_.begin(), ranks_.end(), std::mem_fn(&Rank::running))) {
    return false;
  }
  if (stopping_) output_.CloseAll();
  if (output_.all_closed()) return true;
  if (output_.paused()) {
    output_patience_.reset();
  } else if (!output_patience_) {
    output_patience_ = host_.loop.After(kOutputPatience, [this] { output_.CloseAll(); });
  }
  return false;
}

Cpus LocalRanks::BoundCpus() const {
  std::set<uint32_t> all;
  for (const Cpus& cpus : placement_.cpus_of_rank) all.insert(cpus.begin(), cpus.end());
  return {all.begin(), all.end()};
}

void LocalRanks::AddStatus(v1::NodeStatus& status) const {
  for (size_t index = 0; index < ranks_.size(); ++index) {
    v1::RankStatus& rank = *status.add_ranks() = ranks_[index].Status();
    for (const uint32_t cpu : placement_.cpus_of_rank[index]) rank.add_cpus(cpu);
  }
}

}  // namespace mpid::daemon
