// mpictl: looks at jobs and nodes and controls them, through mpid's gRPC API.
#include <poll.h>
#include <sys/syscall.h>

#include <cerrno>
#include <charconv>
#include <cstdio>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "launcher/certificates.h"
#include "launcher/job_view.h"
#include "launcher/node_view.h"
#include "os/process.h"
#include "proto/daemon_address.h"
#include "proto/daemon_client.h"
#include "proto/job_spec.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

constexpr int kExitMilliseconds = 15'000;

void Say(absl::string_view text) {
  fprintf(stderr, "mpictl: %s\n", proto::Printable(text).c_str());
}

absl::Status Print(const std::string& text) {
  if (fputs(text.c_str(), stdout) >= 0 && fflush(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write the list");
}

absl::Status Reworded(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::NotFoundError("no mpid is running on this node") : status;
}

absl::Status Ps(const proto::Endpoint& daemon, bool json) {
  absl::StatusOr<v1::ListJobsResponse> response = proto::Call(daemon, v1::ListJobsRequest());
  // An idle mpid may exit under the call. Then there is none, or already the next.
  if (absl::IsUnavailable(response.status())) response = proto::Call(daemon, v1::ListJobsRequest());
  if (absl::IsNotFound(response.status())) response = v1::ListJobsResponse();
  if (!response.ok()) return response.status();
  for (const v1::DaemonStatus& node : response->unreachable()) {
    Say(absl::StrCat("jobs on ", node.host(), " may be missing: ", node.error()));
  }
  return Print(json ? JobsAsJson(response->jobs()) : JobsAsTable(response->jobs()));
}

absl::Status Kill(const proto::Endpoint& daemon, const std::string& job) {
  uint32_t id = 0;
  const auto [end, error] = std::from_chars(job.data(), job.data() + job.size(), id, 16);
  if (error != std::errc() || end != job.data() + job.size()) {
    return absl::InvalidArgumentError("'" + job + "' is not a job's id; mpictl ps lists them");
  }
  v1::KillJobRequest request;
  request.set_job_id(id);
  return proto::Call(daemon, request);
}

absl::Status Nodes(const proto::Endpoint& daemon, bool json) {
  const absl::StatusOr<v1::NodeList> list = proto::Call(daemon, v1::ListNodesRequest());
  if (!list.ok()) return Reworded(list.status());
  return Print(json ? NodesAsJson(*list) : NodesAsTable(*list));
}

// So that the next command may start another.
void AwaitExit(pid_t daemon) {
  const os::UniqueFd process(static_cast<int>(syscall(SYS_pidfd_open, daemon, 0)));
  pollfd exit{.fd = process.get(), .events = POLLIN};
  if (process) poll(&exit, 1, kExitMilliseconds);
}

absl::Status Control(const proto::Endpoint& daemon, const v1::ControlNodesRequest& request) {
  const absl::StatusOr<v1::NodeList> list = proto::Call(daemon, request);
  if (!list.ok()) return Reworded(list.status());
  int failures = 0;
  for (const v1::DaemonStatus& node : list->nodes()) {
    if (!node.error().empty()) {
      Say(absl::StrCat(node.host(), ": ", node.error()));
      ++failures;
    } else if (request.action() == v1::NODE_ACTION_SHUT_DOWN && node.host() == os::HostName()) {
      AwaitExit(node.pid());
    }
  }
  if (failures == 0) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("failed on ", failures, " of ", list->nodes_size(), " nodes"));
}

int Main(int argc, char** argv) {
  CLI::App app("Looks at running MPI jobs and at the nodes that run them.", "mpictl");
  app.require_subcommand(0, 1);
  bool json = false;
  CLI::App* ps =
      app.add_subcommand("ps", "List the jobs, their ranks, and the call that each rank is in");
  ps->add_flag("--json", json, "As JSON, with the counters");

  std::string job;
  CLI::App* kill = app.add_subcommand("kill", "End a job");
  kill->add_option("JOB", job, "Its id, as ps shows it")->required();

  CLI::App* nodes = app.add_subcommand("nodes", "List the nodes and their states");
  nodes->add_flag("--json", json, "As JSON");

  std::vector<std::string> hosts;
  v1::ControlNodesRequest control;
  const auto add_control = [&](const char* name, v1::NodeAction action, const char* help) {
    CLI::App* command = app.add_subcommand(name, help);
    CLI::Option* named = command->add_option("HOST", hosts, "The nodes; by default this one");
    command
        ->add_flag_callback(
            "--all", [&control] { control.set_all(true); }, "Every node of the cluster")
        ->excludes(named);
    return command->callback([&control, action] { control.set_action(action); });
  };
  add_control("drain", v1::NODE_ACTION_DRAIN, "Make nodes refuse new jobs, and finish the others")
      ->add_option("--reason", *control.mutable_reason(), "What users are told");
  add_control("resume", v1::NODE_ACTION_RESUME, "Let drained nodes take jobs again");
  add_control("shutdown", v1::NODE_ACTION_SHUT_DOWN, "End mpid on nodes; their jobs go on");

  std::string folder;
  int days = 3650;
  CLI::App* certs =
      app.add_subcommand("certs", "Make a cluster's certificates, or add nodes to them");
  certs->add_option("FOLDER", folder, "It gets the authority, and a folder for each node")
      ->required();
  certs->add_option("HOST", hosts, "The nodes")->required();
  certs->add_option("--days", days, "How long the nodes' certificates last")
      ->check(CLI::Range(1, 36500))
      ->capture_default_str();

  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) {
    fputs(app.help().c_str(), stderr);
    return 2;
  }
  const auto run = [&]() -> absl::Status {
    if (*certs) return MakeCertificates(folder, hosts, days);
    const absl::StatusOr<v1::Settings> settings = proto::SettingsFromEnvironment();
    if (!settings.ok()) return settings.status();
    proto::PrepareGrpc();
    const std::string address = proto::LocalDaemonAddress(*settings);
    const proto::Endpoint daemon{.address = address, .owner = proto::OwnerOf(address)};
    if (*ps) return Ps(daemon, json);
    if (*kill) return Kill(daemon, job);
    if (*nodes) return Nodes(daemon, json);
    control.mutable_hosts()->Assign(hosts.begin(), hosts.end());
    return Control(daemon, control);
  };
  const absl::Status status = run();
  if (!status.ok()) Say(status.message());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace mpid::launcher

int main(int argc, char** argv) { return mpid::launcher::Main(argc, argv); }
