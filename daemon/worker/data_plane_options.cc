#include "daemon/worker/data_plane_options.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "daemon/net/lanes.h"
#include "daemon/worker/launch/local_ranks.h"

namespace mpid::daemon {
namespace {

std::optional<ops::Protocol> ForcedProtocol(const v1::Settings& settings) {
  switch (settings.protocol()) {
    case v1::PROTOCOL_PIPELINE:
      return ops::Protocol::kPipeline;
    case v1::PROTOCOL_CMA:
      return ops::Protocol::kCma;
    case v1::PROTOCOL_SHARED_CMA:
      return ops::Protocol::kSharedCma;
    case v1::PROTOCOL_EAGER:
      return ops::Protocol::kEager;
    default:
      return std::nullopt;
  }
}

// On other hosts than the launcher's, this process's own limit does not tell.
uint64_t AddressSpaceOfRanks(const v1::JobContext& context) {
  for (const v1::Limit& limit : context.limits()) {
    if (limit.resource() == RLIMIT_AS) return limit.value();
  }
  return RLIM_INFINITY;
}

uint32_t RdmaDevices() {
  std::error_code none;
  return std::distance(std::filesystem::directory_iterator("/sys/class/infiniband", none), {});
}

uint32_t LanesOf(const v1::JobSpec& spec, uint32_t node) {
  if (spec.settings().lanes() != 0) return spec.settings().lanes();
  // Each lane listens on ports of its own, for which a range may have no room.
  if (spec.settings().first_port() != 0) return 1;
  return std::min(kMostLanes,
                  DefaultLanes(spec.nodes(static_cast<int>(node)).ranks_size(), RdmaDevices()));
}

}  // namespace

std::vector<uint32_t> DataNodes(const v1::JobSpec& spec) {
  std::vector<uint32_t> nodes;
  for (int node = 0; node < spec.nodes_size(); ++node) {
    if (!spec.nodes(node).ranks().empty()) nodes.push_back(node);
  }
  std::sort(nodes.begin(), nodes.end(), [&spec](int one, int other) {
    return spec.nodes(one).ranks(0) < spec.nodes(other).ranks(0);
  });
  return nodes;
}

DataPlaneOptions OptionsFor(const v1::Assignment& job, const std::vector<uint32_t>& data_nodes,
                            const NodeProfile& profile) {
  const v1::JobSpec& spec = job.spec();
  const v1::Settings& settings = spec.settings();
  const bool is_alone = data_nodes.size() == 1;
  return {
      .world = spec.id(),
      .node_of_rank = NodeOfEachRank(spec, data_nodes),
      .node = static_cast<uint32_t>(std::ranges::find(data_nodes, job.node()) - data_nodes.begin()),
      .secret = job.context().secret(),
      .encrypts = settings.encrypt(),
      .network_devices = spec.virtual_nodes() ? "lo" : settings.interface(),
      .has_rdma_device = !is_alone && RdmaDevices() != 0,
      .daemon_progress = settings.progress() == v1::PROGRESS_DAEMON,
      .progress_threads = static_cast<int>(settings.progress_threads()),
      .lanes = is_alone ? 1 : LanesOf(spec, job.node()),
      .outage = std::chrono::seconds(settings.node_timeout_seconds()),
      .segment_bytes = settings.segment_mib() << 20,
      .address_space = AddressSpaceOfRanks(job.context()),
      .profile = profile.profile,
      .domains = profile.domains,
      .cpu_places = ThisMachine().places,
      .protocol = ForcedProtocol(settings),
      .devices_for_other_jobs = settings.interface(),
  };
}

}  // namespace mpid::daemon
