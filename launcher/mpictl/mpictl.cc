// mpictl: looks at jobs and nodes and controls them, through mpid's gRPC API.
#include <poll.h>
#include <sys/syscall.h>

#include <cstdio>

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "diagnosis/question.h"
#include "launcher/mpictl/certificates.h"
#include "launcher/mpictl/console.h"
#include "launcher/mpictl/job_commands.h"
#include "launcher/mpictl/node_view.h"
#include "os/process.h"
#include "proto/daemon_address.h"
#include "proto/daemon_client.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

constexpr int kExitMilliseconds = 15'000;

absl::Status Reworded(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::NotFoundError("no mpid is running on this node") : status;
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

// Parsing sets `chosen`.
void AddJobCommands(CLI::App& app, JobOptions& options, JobCommand*& chosen) {
  const auto add = [&](const char* name, JobCommand* command, const char* help) {
    return app.add_subcommand(name, help)->callback([&chosen, command] { chosen = command; });
  };
  const auto add_view = [&](const char* name, JobCommand* command, const char* help) {
    CLI::App* view = add(name, command, help);
    view->add_option("JOB", options.job, "Its id, as ps shows it; needed if there are several");
    view->add_flag("--json", options.json, "As JSON");
    return view;
  };
  add("ps", Ps, "List the jobs, their ranks, and the call that each rank is in")
      ->add_flag("--json", options.json, "As JSON, with the counters");
  add("finished", Finished, "List the jobs that have ended, and why they did")
      ->add_flag("--json", options.json, "As JSON");
  add("names", Names, "List the names that jobs have published")
      ->add_flag("--json", options.json, "As JSON");
  add_view("why", Why, "Show which ranks wait for which")
      ->add_flag("--dot,--graphviz", options.graphviz, "As a graph for Graphviz")
      ->excludes("--json");
  CLI::App* queues = add_view("queues", Queues, "List posted, unexpected and pending operations");
  queues->add_option("--limit", options.limit, "The most entries to list of each queue")
      ->check(CLI::Range(0U, diagnosis::kMostQueueEntries))
      ->capture_default_str();
  CLI::App* stacks = add_view("stacks", Stacks, "Show the ranks' stack traces, merged");
  stacks->add_flag("--full", options.full, "With the frames above main and inside MPI");
  CLI::App* traffic = add_view("traffic", Traffic, "List what each rank has sent to each");
  CLI::App* top = add_view("top", Top, "Watch each rank's share of time in MPI, and its traffic");
  top->add_option("-d,--interval", options.interval, "Seconds that each sample takes")
      ->check(CLI::Range(0.1, diagnosis::kMostSampleMilliseconds / 1000.0))
      ->capture_default_str();
  top->add_option("-n,--count", options.count, "Samples to show; 1 unless on a terminal")
      ->check(CLI::PositiveNumber);
  CLI::App* signal = add("signal", Signal, "Send a signal to a job's ranks");
  for (CLI::App* command : {signal, add("kill", Kill, "End a job")}) {
    command->add_option("JOB", options.job, "Its id, as ps shows it")->required();
  }
  signal->add_option("SIGNAL", options.signal, "Its name or number")->required();
  for (CLI::App* command : {queues, stacks, traffic, top, signal}) {
    command->add_option("--ranks", options.ranks, "Only these, such as 0-3,7")
        ->check([](const std::string& text) { return text.empty() ? "it names no rank" : ""; });
  }
}

int Main(int argc, char** argv) {
  CLI::App app("Looks at running MPI jobs and at the nodes that run them.", "mpictl");
  app.require_subcommand(0, 1);
  JobOptions options;
  JobCommand* job_command = nullptr;
  AddJobCommands(app, options, job_command);

  bool json = false;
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
  CLI::App* certs = app.add_subcommand(
      "certs", "Make a cluster's certificates, add nodes to them, or revoke some");
  certs->add_option("FOLDER", folder, "It gets the authority, and a folder for each node")
      ->required();
  certs->add_option("HOST", hosts, "The nodes")->required();
  CLI::Option* lifetime = certs->add_option("--days", days, "How long the nodes' certificates last")
                              ->check(CLI::Range(1, 36500))
                              ->capture_default_str();
  bool revokes = false;
  certs->add_flag("--revoke", revokes, "Put these nodes' certificates in revoked.pem")
      ->excludes(lifetime);

  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) {
    fputs(app.help().c_str(), stderr);
    return 2;
  }
  const auto run = [&]() -> absl::Status {
    if (*certs)
      return revokes ? RevokeCertificates(folder, hosts) : MakeCertificates(folder, hosts, days);
    const absl::StatusOr<v1::Settings> settings = proto::SettingsFromEnvironment();
    if (!settings.ok()) return settings.status();
    proto::PrepareGrpc();
    const std::string address = proto::LocalDaemonAddress(*settings);
    const proto::Endpoint daemon{.address = address, .owner = proto::OwnerOf(address)};
    if (job_command != nullptr) return job_command(daemon, options);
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
