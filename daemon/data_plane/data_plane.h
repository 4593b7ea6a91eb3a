// The part of a job's worker that moves data: it owns the segment, the progress threads and the
// links to the job's other workers. It knows nothing of how ranks start or end.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ops/names.h"
#include "ops/profile.h"
#include "ops/protocol.h"
#include "shm/unique_fd.h"

namespace mpid::ops {
class Site;
}  // namespace mpid::ops

namespace mpid::daemon {

class Leases;
class WorldStore;

struct DataPlaneOptions {
  uint32_t world = 0;                  // Not zero, and the same on all of the job's nodes.
  std::vector<uint32_t> node_of_rank;  // For every rank of the job.
  uint32_t node = 0;                   // This node.
  std::string secret;                  // Opens links between the job's workers.
  bool encrypts = false;
  std::string network_devices;  // For UCX; empty lets UCX choose.
  bool has_rdma_device = false;
  bool daemon_progress = false;         // MPID_PROGRESS=daemon.
  int progress_threads = 1;             // MPID_PROGRESS_THREADS.
  uint32_t lanes = 1;                   // There are at least as many threads.
  std::chrono::seconds outage{};        // That the links must survive.
  uint64_t segment_bytes = 0;           // MPID_SEGMENT_MIB; 0 for the default.
  uint64_t address_space = UINT64_MAX;  // That the ranks' limits allow them.
  ops::Profile profile;
  std::vector<ops::Domain> domains;  // For each rank on this node.
  std::vector<ops::CpuPlace> cpu_places;
  std::optional<ops::Protocol> protocol;  // MPID_PROTOCOL.
  // Called on a progress thread when the job cannot go on, with the cause in words.
  std::function<void(const std::string&)> on_failure;
  std::string devices_for_other_jobs;
  // On any thread, and perhaps repeatedly. `cause` is empty if that job has ended in order.
  std::function<void(uint32_t job, const std::string& cause)> on_other_job_gone;
  bool survives = false;
  // On any thread. The second comes after all that the rank had sent.
  std::function<void(uint64_t node, const std::string& cause)> on_link_lost;
  std::function<void(ops::ProcessId rank)> on_rank_lost;
  // On any thread, in a job on several nodes that survives: all the others have answered.
  std::function<void()> on_links_open;
  // On any thread: a lane has begun to send to a node, by these transports and devices.
  std::function<void(uint32_t lane, uint32_t node, const std::string& means)> on_link_used;
};

using NamedCounters = std::vector<std::pair<std::string, uint64_t>>;

struct RankSnapshot {
  std::string call;  // The MPI function that the rank is in, or empty.
  NamedCounters counters;
};

// Its methods are for one thread, the worker's supervisor.
class DataPlane {
 public:
  // Makes the segment and starts the progress threads. Loads UCX only if the job has other nodes.
  static absl::StatusOr<std::unique_ptr<DataPlane>> Create(DataPlaneOptions options);
  // Stops the threads and takes leave of other jobs. Destroy it only when the ranks of every node
  // have ended, since it may still hold messages that finished ranks sent.
  virtual ~DataPlane() = default;
  // For a job that has failed. It does not wait for the threads, which a wrecked segment may hold.
  virtual void Halt() = 0;

  // What the job's other workers need to reach each lane; none in a job on one node.
  virtual std::vector<std::string> addresses() const = 0;
  // Whether they are for RDMA alone. AddTcp then gives the lanes new ones.
  virtual bool lacks_tcp() const = 0;
  virtual absl::Status AddTcp() = 0;
  // Takes every node's. Messages to other nodes wait until then.
  virtual void SetAddresses(std::vector<std::vector<std::string>> of_node) = 0;

  virtual void KeepLaneTo(uint32_t lane, const std::vector<uint32_t>& cpus) = 0;

  // Serves `rank` as the process `pid`. Returns the descriptors, still owned here, that the rank
  // needs, in the order that it expects them.
  virtual absl::StatusOr<std::vector<int>> Attach(ops::ProcessId rank, pid_t pid) = 0;
  // The process has ended. On return nothing touches its memory any more.
  virtual void Detach(ops::ProcessId rank) = 0;

  // Leads to `on_failure` if a rank has written over it.
  virtual void CheckSegment() = 0;

  virtual const ops::Site& site() const = 0;
  // A rank here has failed. Nothing more is done for it, and the other nodes are told.
  virtual void Bury(ops::ProcessId rank) = 0;
  // These two are as LinkWatch's.
  virtual void Sever(uint32_t node) = 0;
  virtual void Beat(int patience) = 0;

  virtual WorldStore& worlds() = 0;
  virtual Leases& leases() = 0;

  // Hands an open file to the node's file server, and returns the number that requests name it by.
  // `path_in_rank` is as for ops::io::FileDescriptor.
  virtual absl::StatusOr<int32_t> AdoptFile(shm::UniqueFd file, std::string path_in_rank) = 0;

  virtual RankSnapshot Snapshot(ops::ProcessId rank) const = 0;
  // The node's own counters, such as the bytes that crossed UCX.
  virtual NamedCounters NodeCounters() const = 0;
  // Bytes of records, by this job's nodes.
  virtual std::vector<std::pair<uint64_t, uint64_t>> SentAndReceived() const = 0;
  virtual bool StorageIsBusy() const = 0;
};

}  // namespace mpid::daemon
