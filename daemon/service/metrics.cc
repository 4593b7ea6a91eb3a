#include "daemon/service/metrics.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>
#include <vector>

#include "daemon/service/in_parallel.h"
#include "prometheus/collectable.h"
#include "prometheus/exposer.h"
#include "prometheus/metric_family.h"
#include "proto/daemon_address.h"

namespace mpid::daemon {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily Family(MetricType type, const char* name, const char* help, uint64_t value) {
  MetricFamily family{name, help, type};
  prometheus::ClientMetric& metric = family.metric.emplace_back();
  metric.counter.value = metric.gauge.value = static_cast<double>(value);
  return family;
}

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(const JobTable& jobs) : jobs_(jobs) {}

  std::vector<MetricFamily> Collect() const override {
    const Workers workers = jobs_.WorkersFor({.administrator = true});
    // Sequentially consistent; they pair with nothing.
    std::atomic<uint64_t> jobs = 0;
    std::atomic<uint64_t> silent = 0;
    std::atomic<uint64_t> ranks = 0;
    std::atomic<uint64_t> in_mpi = 0;
    // Their answers also bring the sums up to date.
    InParallel(static_cast<int>(workers.size()), [&](int index) {
      if (workers[index]->AwaitRegistration() == nullptr) return;
      const absl::StatusOr<v1::NodeStatus> status = workers[index]->Inspect();
      if (absl::IsNotFound(status.status())) return;
      ++jobs;
      if (!status.ok()) return void(++silent);
      for (const v1::RankStatus& rank : status->ranks()) {
        if (rank.state() != v1::RANK_STATE_EXITED) ++ranks;
        if (!rank.call().empty()) ++in_mpi;
      }
    });
    Sums sums = jobs_.history().sums();
    const auto gauge = [](const char* name, const char* help, uint64_t value) {
      return Family(MetricType::Gauge, name, help, value);
    };
    const auto total = [&sums](const char* name, const char* help, Sum sum) {
      return Family(MetricType::Counter, name, help, sums[sum]);
    };
    return {
        gauge("mpid_jobs", "Jobs on this node.", jobs),
        gauge("mpid_jobs_unresponsive", "Of those, the ones whose worker does not answer.", silent),
        gauge("mpid_ranks", "Ranks that run on this node.", ranks),
        gauge("mpid_ranks_in_mpi", "Of those, the ones in an MPI call.", in_mpi),
        gauge("mpid_drained", "1 if this node refuses new jobs.", proto::DrainReason() ? 1 : 0),
        total("mpid_jobs_started_total", "Jobs that came to this node.", Sum::kJobsStarted),
        total("mpid_jobs_succeeded_total", "Jobs launched here that ended with no failure.",
              Sum::kJobsSucceeded),
        total("mpid_jobs_failed_total", "Jobs launched here that failed.", Sum::kJobsFailed),
        total("mpid_deadlocks_total", "Deadlocks reported in jobs launched here.", Sum::kDeadlocks),
        total("mpid_messages_received_total", "Messages that ranks here have received.",
              Sum::kMessages),
        total("mpid_network_sent_bytes_total", "Bytes that workers sent to other nodes.",
              Sum::kNetworkBytesSent),
        total("mpid_network_received_bytes_total", "Bytes that workers received from other nodes.",
              Sum::kNetworkBytesReceived),
        total("mpid_file_read_bytes_total", "Bytes that workers read from files.",
              Sum::kFileBytesRead),
        total("mpid_file_written_bytes_total", "Bytes that workers wrote to files.",
              Sum::kFileBytesWritten),
    };
  }

 private:
  const JobTable& jobs_;
};

struct Server {
  Server(const std::string& address, const JobTable& jobs)
      : collector(std::make_shared<Collector>(jobs)), exposer(address) {
    exposer.RegisterCollectable(collector);
  }

  std::shared_ptr<Collector> collector;
  prometheus::Exposer exposer;
};

}  // namespace

absl::StatusOr<std::shared_ptr<void>> ServeMetrics(const std::string& address,
                                                   const JobTable& jobs) {
  try {
    return std::shared_ptr<void>(std::make_shared<Server>(address, jobs));
  } catch (const std::exception&) {
    return absl::UnavailableError("cannot serve metrics on " + address +
                                  "; is the port free, and the address this node's?");
  }
}

}  // namespace mpid::daemon
