#include "daemon/data_plane/data_plane.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "daemon/data_plane/leases.h"
#include "daemon/data_plane/progress_thread.h"
#include "daemon/data_plane/segment_guard.h"
#include "daemon/data_plane/world_store.h"
#include "daemon/inspect/debug_state_reader.h"
#include "daemon/io/file_service.h"
#include "daemon/net/gateway.h"
#include "daemon/net/load_transport.h"
#include "ops/endpoint/node.h"
#include "shm/segment.h"

namespace mpid::daemon {
namespace {

uint32_t NodeCount(const DataPlaneOptions& options) {
  return *std::max_element(options.node_of_rank.begin(), options.node_of_rank.end()) + 1;
}

shm::Segment::Capacities CapacitiesFor(const DataPlaneOptions& options) {
  if (options.segment_bytes != 0) return {options.segment_bytes, options.segment_bytes};
  return shm::Segment::Capacities::Default(options.address_space);
}

std::vector<shm::UniqueFd> MakeWakeFds(int count) {
  std::vector<shm::UniqueFd> fds;
  for (int i = 0; i < count; ++i) {
    if (!fds.emplace_back(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
      throw std::system_error(errno, std::generic_category(), "cannot create an eventfd");
    }
  }
  return fds;
}

class NodeDataPlane final : public DataPlane {
 public:
  explicit NodeDataPlane(DataPlaneOptions options)
      : options_(std::move(options)),
        segment_(shm::Segment::Create(CapacitiesFor(options_), options_.domains.size())),
        leases_(segment_->program_part()),
        wake_fds_(MakeWakeFds(options_.progress_threads + 1)),
        site_(CreateNode(), shm::Numbers(wake_fds_)),
        guard_(site_.node(), options_.on_failure),
        worlds_({site_, leases_, endpoints_, threads_, files_, gateway_,
                 [this] { OpenToOtherJobs(); }}) {
    if (NodeCount(options_) > 1) OpenGateway();
    for (int thread = 0; thread < options_.progress_threads; ++thread) StartThread(thread);
  }

  NodeDataPlane(const NodeDataPlane&) = delete;
  NodeDataPlane& operator=(const NodeDataPlane&) = delete;
  ~NodeDataPlane() override {
    files_.reset();
    threads_.clear();
    try {
      if (gateway_) gateway_->TakeLeave();
    } catch (const std::exception& failure) {
      options_.on_failure(failure.what());
    }
  }

  void Halt() override {
    for (const auto& thread : threads_) thread->AskToStop();
  }

  const ops::Site& site() const override { return site_; }
  WorldStore& worlds() override { return worlds_; }
  Leases& leases() override { return leases_; }

  std::string address() const override { return gateway_ ? gateway_->address() : ""; }

  void SetAddresses(std::vector<std::string> address_of_node) override {
    if (gateway_) gateway_->SetAddresses(std::move(address_of_node));
  }

  absl::StatusOr<std::vector<int>> Attach(ops::ProcessId rank, pid_t pid) override {
    ops::Endpoint* endpoint = EndpointOf(rank);
    if (endpoint == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat("rank ", rank.rank, " is not on this node"));
    }
    // Relaxed here and in Detach: the reply to the rank, and AwaitSlice, order them.
    endpoint->pid.store(pid, std::memory_order_relaxed);
    guard_.Watch(pid);
    KeepToCpusOfRanks(pid);
    std::vector<int> fds = segment_->fds();
    for (const shm::UniqueFd& wake_fd : wake_fds_) fds.push_back(wake_fd.get());
    return fds;
  }

  void Detach(ops::ProcessId rank) override {
    ops::Endpoint* endpoint = EndpointOf(rank);
    const pid_t pid =
        endpoint != nullptr ? endpoint->pid.exchange(0, std::memory_order_relaxed) : 0;
    if (pid == 0) return;
    guard_.Unwatch(pid);
    for (const auto& thread : threads_) thread->AwaitSlice();
    if (files_) files_->AwaitSlice();
  }

  void CheckSegment() override { guard_.Look(); }

  void Bury(ops::ProcessId rank) override {
    EndpointOf(rank)->lost.store(true, std::memory_order_relaxed);  // AwaitSlice orders it.
    for (const auto& thread : threads_) thread->AwaitSlice();
    WithLinks([rank](Gateway& gateway) { gateway.AnnounceLoss(rank); });
  }
  void Sever(uint32_t node) override {
    WithLinks([node](Gateway& gateway) { gateway.Sever(node); });
  }
  void Beat(int patience) override {
    WithLinks([patience](Gateway& gateway) { gateway.Beat(patience); });
  }

  absl::StatusOr<int32_t> AdoptFile(shm::UniqueFd file, std::string path_in_rank) override {
    try {
      if (!files_) {
        files_ = std::make_unique<FileService>(site_, wake_fds_.back().get(), options_.on_failure);
      }
      return files_->Adopt({std::move(file), std::move(path_in_rank)});
    } catch (const std::exception& failure) {
      return absl::UnavailableError(failure.what());
    }
  }

  RankSnapshot Snapshot(ops::ProcessId rank) const override {
    const ops::Endpoint* endpoint = EndpointOf(rank);
    if (endpoint == nullptr) return {};
    RankSnapshot snapshot{FunctionName(site_.node(), CallOf(*endpoint))};
    for (size_t i = 0; i < ops::kWorkNames.size(); ++i) {
      const std::string name(ops::kWorkNames[i]);
      const auto work = static_cast<ops::Work>(i);
      snapshot.counters.emplace_back(name + "_by_rank", endpoint->by_rank.value(work));
      snapshot.counters.emplace_back(name + "_by_worker", endpoint->by_worker.value(work));
    }
    for (size_t i = 0; i < ops::kProtocolNames.size(); ++i) {
      snapshot.counters.emplace_back("protocol_" + std::string(ops::kProtocolNames[i]),
                                     endpoint->ReceivedBy(static_cast<ops::Protocol>(i)));
    }
    snapshot.counters.emplace_back("chores", endpoint->rank_tasks_done.value());
    return snapshot;
  }

  NamedCounters NodeCounters() const override {
    return {{"network_bytes_sent", gateway_ ? gateway_->bytes_sent() : 0},
            {"network_bytes_received", gateway_ ? gateway_->bytes_received() : 0},
            {"file_reads", files_ ? files_->traffic().reads.value() : 0},
            {"file_writes", files_ ? files_->traffic().writes.value() : 0},
            {"file_bytes_read", files_ ? files_->traffic().bytes_read.value() : 0},
            {"file_bytes_written", files_ ? files_->traffic().bytes_written.value() : 0}};
  }

  std::vector<std::pair<uint64_t, uint64_t>> SentAndReceived() const override {
    if (!gateway_) return {};
    return gateway_->SentAndReceived();
  }

  bool StorageIsBusy() const override { return files_ && files_->IsBusy(); }

 private:
  ops::Node& CreateNode() {
    shm::Pool pool;
    ops::Node& node =
        ops::Node::Create(pool,
                          {.world = options_.world,
                           .node = options_.node,
                           .progress_threads = static_cast<uint32_t>(options_.progress_threads),
                           .daemon_progress = options_.daemon_progress,
                           .profile = options_.profile,
                           .protocol = options_.protocol,
                           .survives = options_.survives},
                          options_.node_of_rank);
    segment_->set_root(&node);
    node.cpu_count = options_.cpu_places.size();
    node.cpu_places = shm::RefTo(pool.NewArray<ops::CpuPlace>(node.cpu_count));
    std::ranges::copy(options_.cpu_places, node.cpu_places.get());
    node.ForEachEndpoint([this](ops::Endpoint& endpoint) {
      endpoint.domain = options_.domains.at(endpoints_.size());
      endpoints_[endpoint.self] = &endpoint;
    });
    return node;
  }

  // Where no core is spare, the network's thread runs on those of its own ranks. On virtual nodes
  // that keeps each node's data in its own caches, as it would be on a machine of its own.
  void KeepToCpusOfRanks(pid_t rank) {
    cpu_set_t cpus;
    if (site_.node().node_count == 1 || !site_.node().options.profile.shares_cores ||
        sched_getaffinity(rank, sizeof cpus, &cpus) != 0)
      return;
    CPU_OR(&cpus_of_ranks_, &cpus_of_ranks_, &cpus);
    threads_.front()->KeepTo(cpus_of_ranks_);
  }

  void OpenGateway() {
    gateway_ = std::make_unique<Gateway>(
        site_, LoadTransport,
        TransportOptions{.self = options_.node,
                         .secret = options_.secret,
                         .devices = options_.network_devices,
                         .on_link_lost = options_.on_link_lost},
        LinkWatch::Events{options_.on_link_lost, options_.on_rank_lost, options_.on_links_open});
  }

  void WithLinks(const std::function<void(Gateway&)>& change) {
    if (site_.node().node_count == 1) return;
    const auto paused = threads_.front()->Pause();
    change(*gateway_);
  }

  void OpenToOtherJobs() {
    if (gateway_ && gateway_->foreign() != nullptr) return;
    const auto paused = threads_.front()->Pause();
    if (!gateway_) OpenGateway();
    threads_.front()->RunAlso(*gateway_);
    gateway_->OpenToOtherJobs({.job = options_.world,
                               .node = options_.node,
                               .devices = options_.devices_for_other_jobs,
                               .on_job_gone = options_.on_other_job_gone});
  }

  void StartThread(uint32_t index) {
    ProgressThread::Duties duties{.bells = site_.node().bells.get() + index,
                                  .wake_fd = wake_fds_[index].get(),
                                  .gateway = index == 0 ? gateway_.get() : nullptr,
                                  .on_failure = options_.on_failure};
    for (const auto& [rank, endpoint] : endpoints_) {
      if (endpoint->mailbox.progress_thread == index) duties.endpoints.push_back(endpoint);
    }
    threads_.push_back(std::make_unique<ProgressThread>(site_, std::move(duties)));
  }

  ops::Endpoint* EndpointOf(ops::ProcessId rank) const {
    const auto found = endpoints_.find(rank);
    return found != endpoints_.end() ? found->second : nullptr;
  }

  const DataPlaneOptions options_;
  std::unique_ptr<shm::Segment> segment_;
  Leases leases_;
  std::vector<shm::UniqueFd> wake_fds_;
  std::map<ops::ProcessId, ops::Endpoint*> endpoints_;  // Of this node's ranks.
  ops::Site site_;
  SegmentGuard guard_;
  cpu_set_t cpus_of_ranks_{};
  std::unique_ptr<Gateway> gateway_;
  std::vector<std::unique_ptr<ProgressThread>> threads_;
  std::unique_ptr<FileService> files_;  // Made for the first file.
  WorldStore worlds_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DataPlane>> DataPlane::Create(DataPlaneOptions options) {
  try {
    return std::make_unique<NodeDataPlane>(std::move(options));
  } catch (const std::exception& failure) {
    return absl::UnavailableError(failure.what());
  }
}

}  // namespace mpid::daemon
