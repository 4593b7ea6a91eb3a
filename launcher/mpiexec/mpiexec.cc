// mpiexec, also installed as mpirun: starts a job, stands in for it, and exits with its status.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "absl/strings/str_format.h"
#include "launcher/common/job_view.h"
#include "launcher/mpiexec/input_forwarder.h"
#include "launcher/mpiexec/job_plan.h"
#include "launcher/mpiexec/job_start.h"
#include "launcher/mpiexec/options.h"
#include "launcher/mpiexec/output_writer.h"
#include "launcher/mpiexec/signals.h"
#include "launcher/tracing/tracing.h"
#include "proto/channel.h"
#include "proto/job_spec.h"
#include "proto/v1/worker.pb.h"
#include "trace/record.h"

namespace mpid::launcher {
namespace {

constexpr int kStatusOfMisuse = 2;

// A standard descriptor that is closed would be taken by the first socket, which then gets output.
void FillStandardDescriptors() {
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

v1::JobStatus UnreportedStatus(const v1::JobSpec& spec) {
  v1::JobStatus status;
  *status.mutable_spec() = spec;
  for (int index = 0; index < spec.nodes_size(); ++index) {
    v1::NodeStatus& node = *status.add_nodes();
    node.set_node(index);
    node.set_error("the node did not report at the job's end");
  }
  return status;
}

// How the job ends when its output cannot be written, with errno set.
v1::Outcome OutcomeOfWriteError() {
  v1::Outcome outcome;
  outcome.set_exit_status(errno == EPIPE ? 128 + SIGPIPE : 1);
  if (errno != EPIPE) {
    outcome.add_causes(absl::StrFormat("cannot write the job's output: %s", strerror(errno)));
  }
  return outcome;
}

// Follows the job to its end. Returns nothing if its worker went away before that.
std::optional<v1::Outcome> Follow(proto::Channel& worker, OutputWriter& writer,
                                  const RankStreams& streams, std::optional<InputForwarder>& input,
                                  Tracing& tracing, v1::JobStatus& status) {
  std::optional<v1::Outcome> write_error;
  for (v1::Report report; worker.Receive(report);) {
    if (report.has_outcome()) return write_error.value_or(report.outcome());
    if (report.has_warning()) {
      writer.Say(report.warning());
    } else if (report.has_hang_report()) {
      writer.SayAsItIs(report.hang_report());
    } else if (report.has_input_taken() && input) {
      input->OnTaken(report.input_taken());
    } else if (report.has_final_status()) {
      const auto node = static_cast<int>(report.final_status().node());
      if (node >= 0 && node < status.nodes_size())
        *status.mutable_nodes(node) = report.final_status();
    } else if (report.has_output()) {
      const v1::Output& output = report.output();
      v1::Order order;
      // As a writer, each rank of each world is a different one.
      const uint32_t source = output.world_number() * proto::kMaxRanks + output.rank();
      if (output.stream() == trace::kStream) {
        tracing.Take(output.data(), output.world_number());
      } else if (!write_error && !writer.Write(source,
                                               streams.TargetOf(output.world_number(),
                                                                output.rank(), output.stream()),
                                               output.data())) {
        write_error = OutcomeOfWriteError();
        *order.mutable_stop()->mutable_outcome() = *write_error;
        worker.Send(order);
      }
      order.set_output_taken(output.data().size());
      worker.Send(order);
    }
  }
  return write_error;
}

v1::Outcome OutcomeOfLostWorker(const v1::JobSpec& spec, int wait_status) {
  v1::Outcome outcome;
  outcome.set_exit_status(1);
  outcome.add_causes(
      absl::StrFormat("lost the job's worker on %s, and the ranks there: it %s %d",
                      proto::Printable(spec.nodes(0).name()),
                      WIFSIGNALED(wait_status) ? "was killed by signal" : "exited with status",
                      WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status)));
  return outcome;
}

absl::StatusOr<v1::Outcome> RunJob(const v1::Assignment& job, uint32_t timeout_seconds,
                                   OutputWriter& writer, const RankStreams& streams,
                                   Tracing& tracing, v1::JobStatus& status) {
  signal(SIGCHLD, SIG_DFL);
  const sigset_t signals = BlockSignals();
  absl::StatusOr<StartedJob> started = StartJob(job);
  if (!started.ok()) return started.status();
  proto::Channel worker(std::move(started->link));
  const SignalForwarder forwarder(signals, worker, writer, timeout_seconds);
  std::optional<InputForwarder> input;
  if (const uint32_t node = NodeOfInput(job).value_or(0); node != 0) input.emplace(worker, node);
  std::optional<v1::Outcome> reported = Follow(worker, writer, streams, input, tracing, status);
  if (forwarder.timed_out()) reported = OutcomeOfTimeout(timeout_seconds);
  shutdown(worker.socket(), SHUT_RDWR);
  started->daemons_lifeline.reset();
  int wait_status = 0;
  waitpid(started->worker, &wait_status, 0);
  v1::Outcome outcome = reported ? *reported : OutcomeOfLostWorker(job.spec(), wait_status);
  for (const std::string& cause : outcome.causes()) writer.Say(cause);
  return outcome;
}

int Main(std::span<const std::string> words) {
  FillStandardDescriptors();
  OutputWriter writer;
  const auto fail = [&writer](int exit_status, const absl::Status& error) {
    writer.Say(std::string(error.message()));
    return exit_status;
  };
  const absl::StatusOr<Options> options = ParseOptions(words);
  if (!options.ok()) return fail(kStatusOfMisuse, options.status());
  if (!options->text_to_show.empty())
    return writer.Write(0, {.stream = STDOUT_FILENO}, options->text_to_show) ? 0 : 1;
  const absl::StatusOr<v1::Assignment> job = PlanJob(*options);
  if (!job.ok()) return fail(kStatusOfMisuse, job.status());

  // A path that will not work is refused before the job has spent its time.
  const std::string& counters = options->counters_file;
  const std::string cannot_write = "cannot write '" + proto::Printable(counters) + "'";
  if (!counters.empty() && !std::ofstream(counters, std::ios::app)) {
    return fail(kStatusOfMisuse, absl::ErrnoToStatus(errno, cannot_write));
  }
  const absl::StatusOr<RankStreams> streams = RankStreams::Open(options->output, job->spec());
  if (!streams.ok()) return fail(kStatusOfMisuse, streams.status());
  Tracing tracing(job->spec());
  if (const std::string& path = options->trace_file; !path.empty()) {
    if (const absl::Status opened = tracing.WriteTo(path); !opened.ok()) {
      return fail(kStatusOfMisuse, opened);
    }
  }
  v1::JobStatus status = UnreportedStatus(job->spec());
  const absl::StatusOr<v1::Outcome> outcome =
      RunJob(*job, options->timeout_seconds, writer, *streams, tracing, status);
  if (!outcome.ok()) return fail(1, outcome.status());
  std::vector<std::string> remarks;
  const absl::Status traced = tracing.Finish(remarks);
  for (const std::string& remark : remarks) writer.Say(remark);
  if (!traced.ok()) writer.Say(std::string(traced.message()));
  if (!counters.empty() && !(std::ofstream(counters) << JobAsJson(status) << std::flush)) {
    return fail(std::max(outcome->exit_status(), 1), absl::ErrnoToStatus(errno, cannot_write));
  }
  return std::max(outcome->exit_status(), traced.ok() ? 0 : 1);
}

}  // namespace
}  // namespace mpid::launcher

int main(int argc, char** argv) {
  try {
    return mpid::launcher::Main(std::vector<std::string>(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    // Memory or threads have run out. A worker that has started ends when it loses its link.
    absl::FPrintF(stderr, "mpiexec: cannot run the job: %s; see ulimit -u and -v\n", error.what());
    return 1;
  }
}
