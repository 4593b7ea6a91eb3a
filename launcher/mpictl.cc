// mpictl: looks at running jobs, through mpid's gRPC API.
#include <cerrno>
#include <cstdio>

#include "CLI/CLI.hpp"
#include "launcher/job_view.h"
#include "proto/daemon_address.h"
#include "proto/daemon_client.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

absl::StatusOr<v1::ListJobsResponse> ListJobs() {
  const absl::StatusOr<v1::Settings> settings = proto::SettingsFromEnvironment();
  if (!settings.ok()) return settings.status();
  proto::PrepareGrpc();
  const std::string address = proto::UserDaemonAddress(*settings);
  absl::StatusOr<v1::ListJobsResponse> response = proto::ListJobs(address);
  // An idle mpid may exit under the call. Then there is none, or already the next.
  if (absl::IsUnavailable(response.status())) response = proto::ListJobs(address);
  if (absl::IsNotFound(response.status())) return v1::ListJobsResponse();
  return response;
}

absl::Status Ps(bool json) {
  const absl::StatusOr<v1::ListJobsResponse> response = ListJobs();
  if (!response.ok()) return response.status();
  const std::string text = json ? JobsAsJson(response->jobs()) : JobsAsTable(response->jobs());
  if (fputs(text.c_str(), stdout) >= 0 && fflush(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write the list");
}

int Main(int argc, char** argv) {
  CLI::App app("Looks at this user's running MPI jobs.", "mpictl");
  bool json = false;
  app.add_subcommand("ps", "List the jobs, their ranks, and the call that each rank is in")
      ->add_flag("--json", json, "As JSON, with the counters");
  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) {
    fputs(app.help().c_str(), stderr);
    return 2;
  }
  const absl::Status status = Ps(json);
  if (!status.ok()) fprintf(stderr, "mpictl: %s\n", std::string(status.message()).c_str());
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace mpid::launcher

int main(int argc, char** argv) { return mpid::launcher::Main(argc, argv); }
