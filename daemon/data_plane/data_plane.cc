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
#include "daemon/net/lanes.h"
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
        worlds_({site_, leases_, endpoints_, threads_, files_, gateways_,
                 [this] { OpenToOtherJobs(); }}) {
    if (NodeCount(options_) > 1) OpenGateways();
    for (int thread = 0; thread < options_.progress_threads; ++thread) StartThread(thread);
  }

  NodeDataPlane(const NodeDataPlane&) = delete;
  NodeDataPlane& operator=(const NodeDataPlane&) = delete;
  ~NodeDataPlane() override {
    files_.reset();
    threads_.clear();
    try {
      for (const auto& gateway : gateways_) gateway->TakeLeave();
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

  std::vector<std::string> addresses() const override {
    std::vector<std::string> of_lane;
    of_lane.reserve(gateways_.size());
    for (const auto& gateway : gateways_) of_lane.push_back(gateway->address());
    return of_lane;
  }

  bool lacks_tcp() const override { return !gateways_.empty() && gateways_.front()->lacks_tcp(); }

  absl::Status AddTcp() override {
    try {
      WithLinks([](Gateway& gateway) { gateway.AddTcp(); });
      return absl::OkStatus();
    } catch (const std::exception& failure) {
      return absl::UnavailableError(failure.what());
    }
  }

  void KeepLaneTo(uint32_t lane, const std::vector<uint32_t>& cpus) override {
    cpu_set_t set{};
    for (const uint32_t cpu : cpus) CPU_SET(cpu, &set);
    threads_[lane]->KeepTo(set);
  }

  void SetAddresses(Gateway::Addresses of_node) override {
    const auto shared = std::make_shared<const Gateway::Addresses>(std::move(of_node));
    for (const auto& gateway : gateways_) gateway->SetAddresses(shared);
  }

  absl::StatusOr<std::vector<int>> Attach(ops::ProcessId rank, pid_t pid) override {
    ops::Endpoint* endpoint = EndpointOf(rank);
    if (endpoint == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat("rank ", rank.rank, " is not on this node"));
    }
    // Relaxed here and in Detach: the reply to the rank, and AwaitSlice, order them.
    endpoint->pid.store(pid, std::memory_order_relaxed);
    guard_.Watch(pid);
    KeepToCpusOfRanks(endpoint->mailbox.progress_thread, pid);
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
    TakeCellsIfGone(*endpoint);
  }

  void CheckSegment() override { guard_.Look(); }

  void Bury(ops::ProcessId rank) override {
    EndpointOf(rank)->lost.store(true, std::memory_order_relaxed);  // AwaitSlice orders it.
    for (const auto& thread : threads_) thread->AwaitSlice();
    TakeCellsIfGone(*EndpointOf(rank));
    if (site_.node().node_count == 1) return;
    const uint32_t lane = site_.node().LaneOf(*EndpointOf(rank));
    const auto paused = threads_[lane]->Pause();
    gateways_[lane]->AnnounceLoss(rank);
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
    const auto sum = [this](auto count) {
      uint64_t total = 0;
      for (const auto& gateway : gateways_) total += std::invoke(count, *gateway);
      return total;
    };
    return {
        {"network_bytes_sent", sum(&Gateway::bytes_sent)},
        {"network_bytes_received", sum(&Gateway::bytes_received)},
        {"network_lanes", sum([](Gateway& lane) { return lane.bytes_sent() != 0 ? 1 : 0; })},
        {"network_rendezvous", sum([](Gateway& lane) { return lane.counts().rendezvous; })},
        {"network_rdma_accesses", sum([](Gateway& lane) { return lane.counts().copies; })},
        {"network_registrations", sum([](Gateway& lane) { return lane.counts().registrations; })},
        {"network_spills", sum(&Gateway::spills)},
        {"file_reads", files_ ? files_->traffic().reads.value() : 0},
        {"file_writes", files_ ? files_->traffic().writes.value() : 0},
        {"file_bytes_read", files_ ? files_->traffic().bytes_read.value() : 0},
        {"file_bytes_written", files_ ? files_->traffic().bytes_written.value() : 0}};
  }

  std::vector<std::pair<uint64_t, uint64_t>> SentAndReceived() const override {
    std::vector<std::pair<uint64_t, uint64_t>> bytes(gateways_.empty() ? 0
                                                                       : site_.node().node_count);
    for (const auto& gateway : gateways_) gateway->AddSentAndReceived(bytes);
    return bytes;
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
                           .lanes = options_.lanes,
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

  // Where no core is spare, a lane's thread runs on those of its own ranks. That keeps their data
  // in their own caches and NUMA domain.
  void KeepToCpusOfRanks(uint32_t thread, pid_t rank) {
    cpu_set_t cpus;
    if (site_.node().node_count == 1 || thread >= options_.lanes ||
        !site_.node().options.profile.shares_cores ||
        sched_getaffinity(rank, sizeof cpus, &cpus) != 0)
      return;
    cpu_set_t& of_lane = cpus_of_lanes_[thread];
    CPU_OR(&of_lane, &of_lane, &cpus);
    threads_[thread]->KeepTo(of_lane);
  }

  TransportOptions::Privacy Privacy() const {
    return {options_.encrypts, &site_.node().private_talks};
  }

  void OpenGateways() {
    const auto lanes_to_open = std::make_shared<std::atomic<uint32_t>>(options_.lanes);
    const auto on_lane_open = [this, lanes_to_open] {
      if (--*lanes_to_open == 0) options_.on_links_open();
    };
    for (uint32_t lane = 0; lane < options_.lanes; ++lane) {
      TransportOptions links{.secret = options_.secret,
                             .privacy = Privacy(),
                             .devices = options_.network_devices,
                             .may_omit_tcp = options_.has_rdma_device,
                             .outage = options_.outage,
                             .on_link_lost =
                                 [this](uint64_t peer, const std::string& cause) {
                                   options_.on_link_lost(LaneId::Of(peer).node, cause);
                                 },
                             .on_link_used =
                                 [this, lane](uint64_t peer, const std::string& means) {
                                   options_.on_link_used(lane, LaneId::Of(peer).node, means);
                                 },
                             .on_failure = options_.on_failure};
      gateways_.push_back(std::make_unique<Gateway>(
          site_, lane, LoadTransport, std::move(links),
          LinkWatch::Events{options_.on_link_lost, options_.on_rank_lost, on_lane_open}));
    }
  }

  void WithLinks(const std::function<void(Gateway&)>& change) {
    for (size_t lane = 0; site_.node().node_count > 1 && lane < gateways_.size(); ++lane) {
      const auto paused = threads_[lane]->Pause();
      change(*gateways_[lane]);
    }
  }

  // Nobody will read the inbox of a rank that has both failed and ended.
  void TakeCellsIfGone(const ops::Endpoint& endpoint) {
    // Relaxed: this thread sets them.
    if (endpoint.lost.load(std::memory_order_relaxed) &&
        endpoint.pid.load(std::memory_order_relaxed) == 0) {
      WithLinks([&endpoint](Gateway& gateway) { gateway.inbound().Abandon(endpoint.self); });
    }
  }

  void OpenToOtherJobs() {
    if (!gateways_.empty() && gateways_.front()->foreign() != nullptr) return;
    const auto paused = threads_.front()->Pause();
    if (gateways_.empty()) OpenGateways();
    threads_.front()->RunAlso(*gateways_.front());
    gateways_.front()->OpenToOtherJobs({.job = options_.world,
                                        .node = options_.node,
                                        .devices = options_.devices_for_other_jobs,
                                        .privacy = Privacy(),
                                        .outage = options_.outage,
                                        .on_failure = options_.on_failure,
                                        .on_job_gone = options_.on_other_job_gone});
  }

  void StartThread(uint32_t index) {
    ProgressThread::Duties duties{
        .bells = site_.node().bells.get() + index,
        .wake_fd = wake_fds_[index].get(),
        .gateway = index < gateways_.size() ? gateways_[index].get() : nullptr,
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
  std::map<uint32_t, cpu_set_t> cpus_of_lanes_;
  std::vector<std::unique_ptr<Gateway>> gateways_;  // By lane. None until there is a use for one.
  std::vector<std::unique_ptr<ProgressThread>> threads_;
  std::unique_ptr<FileService> files_;  // Made for the first file.
  WorldStore worlds_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DataPlane>> DataPlane::Create(DataPlaneOptions options) {
  options.progress_threads = std::max(options.progress_threads, static_cast<int>(options.lanes));
  try {
    return std::make_unique<NodeDataPlane>(std::move(options));
  } catch (const std::exception& failure) {
    return absl::UnavailableError(failure.what());
  }
}

}  // namespace mpid::daemon
