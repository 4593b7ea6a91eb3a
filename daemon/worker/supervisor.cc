#include "daemon/worker/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "daemon/worker/binding/near_nic.h"
#include "daemon/worker/data_plane_options.h"
#include "daemon/worker/tree/reports.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// How long the workers below may take to stop, before the job ends without them.
constexpr std::chrono::milliseconds kChildrenPatience(5000);

v1::Order StopAtOnce() {
  v1::Order order;
  order.mutable_stop()->set_at_once(true);
  order.mutable_stop()->mutable_outcome()->set_exit_status(1);
  order.mutable_stop()->mutable_outcome()->add_causes("the job lost its launcher");
  return order;
}

// UCX would report the peers that now vanish, and bury the one message that names the cause.
void SilenceLibraries() {
  const shm::UniqueFd null(open("/dev/null", O_WRONLY | O_CLOEXEC));
  dup2(null.get(), STDOUT_FILENO);
  dup2(null.get(), STDERR_FILENO);
}

}  // namespace

Supervisor::Supervisor(v1::Assignment job, Sockets sockets)
    : job_(std::move(job)),
      starts_ranks_(sockets.ranks.empty()),
      data_nodes_(DataNodes(job_.spec())),
      inspector_(MakeScene()),
      dynamics_(loop_, job_, data_nodes_,
                {
                    .report = std::bind_front(&Supervisor::Report, this),
                    .tell_daemon = std::bind_front(&DaemonLink::Send, &daemon_),
                    .keep_job = [this](bool begun) { coordinator_->CountWorld(begun); },
                    .on_other_job_lost = std::bind_front(&Supervisor::OnOtherJobLost, this),
                    .observer = &inspector_,
                }),
      ranks_(loop_, job_, std::bind_front(&Supervisor::Report, this), dynamics_.calls()),
      tree_(loop_, job_, std::move(sockets.parent),
            {
                .on_order = std::bind_front(&Supervisor::Obey, this),
                .on_report = std::bind_front(&Supervisor::Report, this),
                .on_parent_lost = [this] { Obey(StopAtOnce()); },
                .on_child_lost = std::bind_front(&Faults::OnChildLost, &faults_),
                .on_congestion =
                    [this](bool congested) {
                      ranks_.output().SetPaused(congested);
                      dynamics_.SetPaused(congested);
                    },
                .on_all_called = [this] { loop_.Post([this] { StartOwnShare(); }); },
            }),
      faults_(loop_, job_, data_nodes_, tree_, std::bind_front(&Supervisor::Report, this)),
      daemon_(loop_, job_,
              {
                  .on_inspect =
                      [this] {
                        inspector_.GatherStatus(std::bind_front(&DaemonLink::Answer, &daemon_));
                      },
                  .on_warning = [this](const std::string& text) { Report(Warning(text)); },
                  .on_failure =
                      [this](const std::string& cause) { Report(WorkerFailure(job_, cause)); },
                  .on_message = std::bind_front(&Supervisor::HearDaemon, this),
              }),
      shells_(loop_, job_.spec(),
              {
                  .has_called = [this](uint32_t node) { return tree_.has_called(node); },
                  .on_start_failed = [this](const std::string& cause) { Report(Failure(cause)); },
                  .on_warning = [this](const std::string& text) { Report(Warning(text)); },
              }),
      tracer_(loop_, job_,
              {
                  .report = std::bind_front(&Supervisor::Report, this),
                  .congested = [this] { return ranks_.output().paused(); },
              }) {
  if (!starts_ranks_) {
    direct_output_.emplace();
    ranks_.Adopt(std::move(sockets.ranks));
    tree_.ExpectChildren(std::move(sockets.children));
  }
  if (job_.node() != 0) return;
  // Posted, because reports come from deep inside the parts that orders act on.
  const auto give_order = [this](const v1::Order& order) {
    loop_.Post([this, order] { Obey(order); });
  };
  coordinator_.emplace(job_.spec().nodes_size(), give_order);
  faults_.Preside(*coordinator_, give_order);
}

Scene Supervisor::MakeScene() {
  return {
      .loop = loop_,
      .job = job_,
      .data_nodes = data_nodes_,
      .data_plane = [this] { return data_plane_.get(); },
      .for_each_rank =
          [this](const std::function<void(Rank&)>& visit) {
            const auto visit_world = [&visit](LocalRanks& world) {
              for (Rank& rank : world.ranks()) visit(rank);
            };
            visit_world(ranks_);
            dynamics_.spawned().ForEach(visit_world);
          },
      .report = std::bind_front(&Supervisor::Report, this),
      .status = [this] { return Status(); },
      .flush_trace = [this] { tracer_.Flush(); },
  };
}

void Supervisor::Run() {
  WatchSignals();
  if (const absl::Status started = Start(); !started.ok()) {
    phase_ = Phase::kRunning;
    Report(WorkerFailure(job_, started.message()));
  }
  for (Advance(); phase_ != Phase::kSaidGoodbye || tree_.has_parent(); Advance()) loop_.RunOnce();
  tree_.DropChildren();
  shells_.AwaitEnd();
}

void Supervisor::WatchSignals() {
  // What ranks leave behind then comes to this process, which can end it.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Before any thread exists, so that all of them inherit the mask.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, signal);
  signals_.reset(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  sigaddset(&signals, SIGPIPE);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  signal_watch_ = loop_.Watch(signals_.get(), [this] { OnSignal(); });
}

// Starting ranks keeps a worker from answering those below it, which would hold up their whole
// branch. So its own ranks start when those have called, at the same time as the next level's.
absl::Status Supervisor::Start() {
  absl::Status status = daemon_.CheckAdmitted();
  if (!status.ok()) return status;
  if (starts_ranks_) {
    status = StartChildren();
  } else {
    daemon_.Open({});
  }
  if (status.ok() && (!starts_ranks_ || !tree_.expects_calls())) StartOwnShare();
  return status;
}

void Supervisor::StartOwnShare() {
  if (phase_ != Phase::kStartingChildren) return;
  phase_ = Phase::kRunning;
  absl::Status status = starts_ranks_ ? ranks_.Start() : absl::OkStatus();
  if (status.ok()) status = StartDataPlane();
  if (!status.ok()) return Report(WorkerFailure(job_, status.message()));
  if (job_.spec().nodes_size() != 1) ReportAddresses();
}

void Supervisor::ReportAddresses() {
  v1::Report report;
  report.mutable_data_address()->set_node(job_.node());
  if (data_plane_) {
    report.mutable_data_address()->set_lacks_tcp(data_plane_->lacks_tcp());
    for (const std::string& lane : data_plane_->addresses())
      report.mutable_data_address()->add_of_lane(lane);
  }
  Report(report);
}

absl::Status Supervisor::StartChildren() {
  absl::StatusOr<TreeListener> listener = ListenForChildren(job_);
  if (!listener.ok()) return listener.status();
  v1::StartWorkers request = tree_.ExpectChildren(*std::move(listener));
  if (job_.spec().launch() == v1::LAUNCH_DAEMONS) {
    daemon_.Open(std::move(request));
    return absl::OkStatus();
  }
  daemon_.Open({});
  return shells_.Start(request);
}

absl::Status Supervisor::StartDataPlane() {
  if (std::ranges::count(data_nodes_, job_.node()) == 0) return absl::OkStatus();
  if (!ranks_.profile().ok()) return ranks_.profile().status();
  if (const v1::Settings& settings = job_.spec().settings(); settings.first_port() != 0) {
    setenv("UCX_TCP_PORT_RANGE",
           absl::StrFormat("%d-%d", settings.first_port(), settings.last_port()).c_str(), 1);
  }
  DataPlaneOptions options = OptionsFor(job_, data_nodes_, *ranks_.profile());
  options.on_failure = [this](const std::string& cause) {
    loop_.Post([this, cause] { Report(WorkerFailure(job_, cause)); });
  };
  options.on_other_job_gone = [this](uint32_t job, const std::string& cause) {
    loop_.Post([this, job, cause] { dynamics_.OnOtherJobGone(job, cause); });
  };
  options.on_links_open = [this] { loop_.Post([this] { ranks_.AdmitCallers(); }); };
  options.on_link_used = [this](uint32_t lane, uint32_t node, const std::string& means) {
    loop_.Post([=, this] { OnLinkUsed(lane, node, means); });
  };
  faults_.Configure(options);
  // UCX 1.13 may abort if a peer dies while their link opens, so no program runs until then.
  if (options.survives && data_nodes_.size() > 1) ranks_.HoldCallers();
  absl::StatusOr<std::unique_ptr<DataPlane>> created = DataPlane::Create(std::move(options));
  if (!created.ok()) return created.status();
  data_plane_ = *std::move(created);
  ranks_.Serve(data_plane_.get());
  dynamics_.Serve(data_plane_.get());
  faults_.Serve(data_plane_.get());
  return tracer_.Start();
}

void Supervisor::AddTcp() {
  if (!data_plane_ || stopping_) return;
  const absl::Status added = data_plane_->AddTcp();
  if (!added.ok()) return Report(WorkerFailure(job_, added.message()));
  ReportAddresses();
}

void Supervisor::OnLinkUsed(uint32_t lane, uint32_t node, const std::string& means) {
  const auto name = [this](uint32_t which) {
    return proto::Printable(job_.spec().nodes(static_cast<int>(which)).name());
  };
  if (job_.spec().settings().report_links()) {
    Report(Warning(absl::StrFormat("lane %d of %s sends to %s by %s", lane, name(job_.node()),
                                   name(data_nodes_[node]), means)));
  }
  // Where no core is spare, a lane stays with its ranks.
  if (!data_plane_ || ranks_.profile()->profile.shares_cores || !placed_lanes_.insert(lane).second)
    return;
  const Cpus cpus = CpusForLane(CpusNearNic(means), CpusOf(0), ranks_.BoundCpus());
  if (!cpus.empty()) data_plane_->KeepLaneTo(lane, cpus);
}

void Supervisor::SetAddresses(const v1::DataAddresses& addresses) {
  if (!data_plane_ || data_nodes_.size() == 1) return;
  std::vector<std::vector<std::string>> ordered;
  ordered.reserve(data_nodes_.size());
  for (const uint32_t node : data_nodes_) {
    const auto& lanes = addresses.of_node(static_cast<int>(node)).of_lane();
    ordered.emplace_back(lanes.begin(), lanes.end());
  }
  data_plane_->SetAddresses(std::move(ordered));
}

void Supervisor::Report(const v1::Report& report) {
  // With no launcher to say it.
  if (!starts_ranks_ && job_.node() == 0 &&
      (report.has_warning() || (report.has_failure() && !stopping_))) {
    absl::FPrintF(stderr, "mpid: %s%s\n", report.warning(), report.failure().cause());
  }
  if (!starts_ranks_ && job_.node() == 0 && report.has_hang_report()) {
    absl::FPrintF(stderr, "%s", report.hang_report());
  }
  if (inspector_.Hear(report)) return;
  if (direct_output_ && job_.node() == 0 && report.has_output()) {
    return direct_output_->Write(report.output());
  }
  if (faults_.Hear(report)) return;
  if (!coordinator_ || !coordinator_->Hear(report)) tree_.SendUp(report);
}

void Supervisor::Obey(const v1::Order& order) {
  tree_.SendDown(order);
  if (order.has_node() && order.node() != job_.node()) return;
  if (order.has_input() || order.has_signal()) StartOwnShare();
  if (order.has_data_addresses()) {
    SetAddresses(order.data_addresses());
  } else if (order.has_add_tcp()) {
    AddTcp();
  } else if (order.has_input()) {
    ranks_.input().Add(order.input());
  } else if (order.has_job_query() || order.has_job_reply()) {
    inspector_.Obey(order);
  } else if (order.has_clock()) {
    tracer_.Obey(order.clock());
  } else if (order.has_signal()) {
    ranks_.Signal(order.signal());
    dynamics_.Signal(order.signal());
  } else if (order.has_dynamic() && !finishing_) {
    dynamics_.Obey(order.dynamic());
  } else if (order.has_fault()) {
    faults_.Obey(order.fault());
    if (!order.fault().has_lost_node()) return;
    inspector_.OnNodeLost(order.fault().lost_node());
    if (coordinator_) dynamics_.Lose(order.fault().lost_node());
  } else if (order.has_stop()) {
    if (!stopping_ && order.stop().has_outcome()) imposed_outcome_ = order.stop().outcome();
    Stop(order.stop().at_once());
  } else if (order.has_finish()) {
    finishing_ = true;
  }
}

void Supervisor::Stop(bool at_once) {
  if (phase_ == Phase::kStartingChildren) phase_ = Phase::kRunning;
  ranks_.Stop(at_once);
  dynamics_.Stop(at_once);
  if (std::exchange(stopping_, true)) return;
  inspector_.StopWatching();
  SilenceLibraries();
  shells_.Silence();
  tree_.StopExpecting();
  children_patience_ = loop_.After(kChildrenPatience, [this] { tree_.DropChildren(); });
}

void Supervisor::OnSignal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof info) != sizeof info) return;
  if (info.ssi_signo == SIGCHLD) {
    return ReapChildren([this](const siginfo_t& how) {
      ranks_.OnChildEnded(how);
      dynamics_.spawned().ForEach([&how](LocalRanks& ranks) { ranks.OnChildEnded(how); });
    });
  }
  // As when the node shuts down. Its ranks die with this process.
  if (job_.node() != 0 && job_.spec().settings().survival() != v1::SURVIVAL_NONE) _exit(1);
  Report(WorkerFailure(job_, absl::StrFormat("the job's worker got signal %d", info.ssi_signo)));
}

void Supervisor::OnOtherJobLost(uint32_t job, const std::string& cause) {
  if (job_.spec().settings().survival() != v1::SURVIVAL_NONE) return faults_.OnOtherJobLost(job);
  Report(WorkerFailure(job_, absl::StrFormat("lost job %s, which ranks here were connected to: %s",
                                             proto::JobName(job), cause)));
}

void Supervisor::HearDaemon(const v1::DaemonMessage& message) {
  if (!message.has_job_query()) return dynamics_.Hear(message);
  inspector_.Answer(message.job_query(), [this](const v1::JobReply& reply) {
    v1::WorkerMessage answer;
    *answer.mutable_job_reply() = reply;
    daemon_.Send(answer);
  });
}

void Supervisor::BidFarewell(const v1::NodeStatus& status) {
  v1::WorkerMessage message;
  *message.mutable_farewell()->mutable_status() = status;
  // Without a launcher, the status of a program that has not failed in MPI goes to its parent.
  if (coordinator_ && (starts_ranks_ || coordinator_->outcome().exit_status() != 0)) {
    *message.mutable_farewell()->mutable_outcome() =
        imposed_outcome_.value_or(coordinator_->outcome());
  }
  daemon_.Send(message);
  daemon_.Close();
}

void Supervisor::KillLeftovers() {
  std::vector<pid_t> spared = shells_.processes();
  spared.push_back(daemon_.started_daemon());
  KillChildren(spared);
}

void Supervisor::Advance() {
  const bool spawned_have_ended = dynamics_.Settle();
  if (phase_ == Phase::kRunning && ranks_.Settle() && spawned_have_ended) {
    phase_ = Phase::kIdle;
    KillLeftovers();
    v1::Report report;
    report.set_node_idle(job_.node());
    Report(report);
  }
  if (phase_ == Phase::kIdle && (finishing_ || stopping_) && spawned_have_ended) {
    phase_ = Phase::kDone;
    if (dynamics_.spawned().has_started_any()) KillLeftovers();
    inspector_.StopWatching();
    tracer_.Finish();
    v1::Report report;
    *report.mutable_final_status() = Status();
    BidFarewell(report.final_status());
    Report(report);
    ranks_.Serve(nullptr);
    dynamics_.Serve(nullptr);
    faults_.Serve(nullptr);
    if (finishing_) data_plane_.reset();
    if (data_plane_) data_plane_->Halt();
  }
  if (phase_ == Phase::kDone && !tree_.has_busy_children()) {
    phase_ = Phase::kSaidGoodbye;
    v1::Report report;
    if (coordinator_) {
      *report.mutable_outcome() = coordinator_->outcome();
      faults_.Amend(*report.mutable_outcome());
      tree_.DropChildren();
    } else {
      report.mutable_goodbye();
    }
    tree_.SendUp(report);
  }
}

v1::NodeStatus Supervisor::Status() const {
  v1::NodeStatus status;
  status.set_node(job_.node());
  status.set_worker_pid(getpid());
  if (data_plane_) AddCounters(data_plane_->NodeCounters(), *status.mutable_counters());
  inspector_.AddStatus(status);
  ranks_.AddStatus(status);
  dynamics_.spawned().AddStatus(status);
  return status;
}

}  // namespace mpid::daemon
