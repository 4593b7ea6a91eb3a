#include "daemon/worker/dynamic/offshoot.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/daemon_address.h"

namespace mpid::daemon {

absl::Status Offshoot::Start(const v1::Assignment& job) {
  std::optional<os::FdPair> sockets = os::SocketPair();
  if (!sockets) return absl::ErrnoToStatus(errno, "cannot make a socket");
  const std::string program = os::InstalledPath(os::kWorkerPath);
  const auto& environment = job.context().environment();
  const pid_t worker =
      os::Spawn({.arguments = {program},
                 .environment = std::vector(environment.begin(), environment.end()),
                 .descriptors = {sockets->second.get(), STDERR_FILENO, STDERR_FILENO}});
  if (worker < 0) return absl::ErrnoToStatus(errno, "cannot start " + program);
  outcome_.set_exit_status(1);
  outcome_.add_causes("its first worker is lost");
  link_.Open<v1::Report>({std::move(sockets->first)}, std::bind_front(&Offshoot::OnReport, this),
                         [] {});
  link_.Send(job);
  return absl::OkStatus();
}

void Offshoot::OnReport(const v1::Report& report) {
  if (report.has_output()) {
    v1::Report labelled = report;
    labelled.mutable_output()->set_world_number(number_);
    report_(labelled);
    output_owed_ += report.output().data().size();
    SetPaused(paused_);
  } else if (report.has_warning() || report.has_hang_report()) {
    report_(report);
  } else if (report.has_outcome()) {
    outcome_ = report.outcome();
    link_.Close();
  }
}

void Offshoot::SetPaused(bool paused) {
  paused_ = paused;
  if (paused || output_owed_ == 0) return;
  v1::Order order;
  order.set_output_taken(std::exchange(output_owed_, 0));
  link_.Send(order);
}

v1::Launch LaunchOfOffshoot(const v1::JobSpec& spec) {
  if (spec.launch() == v1::LAUNCH_PMI) return v1::LAUNCH_SRUN;
  // A job on one machine has had to choose only if it has other hosts to spawn on.
  const bool has_chosen = !spec.virtual_nodes() && (spec.nodes_size() > 1 || spec.hosts_size() > 1);
  if (has_chosen || spec.launch() != v1::LAUNCH_DAEMONS) return spec.launch();
  if (getenv("SLURM_JOB_ID") != nullptr) return v1::LAUNCH_SRUN;
  return proto::ServiceIsRunning(spec.settings()) ? v1::LAUNCH_DAEMONS : v1::LAUNCH_SSH;
}

}  // namespace mpid::daemon
