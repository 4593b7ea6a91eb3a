#include "daemon/net/foreign_links.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "daemon/net/load_transport.h"
#include "daemon/net/socket_transport.h"
#include "proto/job_spec.h"
#include "proto/v1/dynamic.pb.h"

namespace mpid::daemon {
namespace {

// Batches of one byte, which no frame is.
constexpr std::byte kHello{'h'};
constexpr std::byte kGoodbye{'g'};

constexpr std::chrono::seconds kLeavingPatience(10);

constexpr uint64_t IdOf(uint32_t job, uint32_t node) { return uint64_t{job} << 32 | node; }
constexpr uint32_t JobOf(uint64_t id) { return static_cast<uint32_t>(id >> 32); }

}  // namespace

uint64_t MachineIdentity() {
  static const uint64_t machine = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    struct stat network {};
    stat("/proc/self/ns/net", &network);
    return std::hash<std::string>()(boot + std::to_string(network.st_ino)) | 1;
  }();
  return machine;
}

ForeignLinks::ForeignLinks(Options options)
    : options_(std::move(options)),
      secret_(proto::NewSecret()),
      near_(OpenSocketTransport(OptionsOfTransport())) {}

TransportOptions ForeignLinks::OptionsOfTransport() {
  return {.self = IdOf(options_.job, options_.node),
          .secret = secret_,
          .privacy = options_.privacy,
          .devices = options_.devices,
          .outage = options_.outage,
          .on_batch = std::bind_front(&ForeignLinks::OnBatch, this),
          .on_link_lost =
              [this](uint64_t peer, const std::string& cause) {
                options_.on_job_gone(JobOf(peer), cause);
              },
          .on_failure = options_.on_failure};
}

Transport& ForeignLinks::Far() {
  if (!far_) far_ = LoadTransport(OptionsOfTransport());
  return *far_;
}

void ForeignLinks::FillCard(bool for_other_machine, v1::WorkerCard& card) {
  card.set_job(options_.job);
  card.set_node(options_.node);
  card.set_machine(MachineIdentity());
  card.set_near_address(near_->address());
  if (!for_other_machine) return;
  card.set_far_address(Far().address());
  card.set_secret(secret_);
}

void ForeignLinks::Learn(const v1::WorkerCard& card, uint32_t node) {
  const bool is_near = card.machine() == MachineIdentity();
  if (peers_.contains(node) || (!is_near && card.far_address().empty())) return;
  const Peer peer{IdOf(card.job(), card.node()), is_near ? near_.get() : &Far()};
  peer.transport->AddPeer(peer.id, is_near ? card.near_address() : card.far_address(),
                          card.secret());
  const bool is_new_job = std::none_of(peers_.begin(), peers_.end(), [&card](const auto& other) {
    return JobOf(other.second.id) == card.job();
  });
  peers_[node] = peer;
  if (!is_new_job) return;
  // With one link open, this worker hears of the job's end, however that comes.
  Batch hello{kHello};
  Send(node, hello);
}

void ForeignLinks::Forget(uint32_t job) {
  std::erase_if(peers_, [job](const auto& entry) {
    const Peer& peer = entry.second;
    if (JobOf(peer.id) == job) peer.transport->DropPeer(peer.id);
    return JobOf(peer.id) == job;
  });
  std::erase_if(in_touch_, [job](uint64_t peer) { return JobOf(peer) == job; });
}

void ForeignLinks::Send(uint32_t node, Batch& batch) {
  const auto found = peers_.find(node);
  if (found == peers_.end()) return batch.clear();
  in_touch_.insert(found->second.id);
  found->second.transport->Send(found->second.id, batch);
}

bool ForeignLinks::HasRoom(uint32_t node) const {
  const auto found = peers_.find(node);
  return found == peers_.end() || found->second.transport->HasRoom(found->second.id);
}

void ForeignLinks::OnBatch(uint64_t peer, std::span<const std::byte> batch) {
  if (batch.size() == 1 && batch[0] == kGoodbye) {
    in_touch_.erase(peer);
    return options_.on_job_gone(JobOf(peer), "");
  }
  in_touch_.insert(peer);
  if (batch.size() > 1) options_.on_batch(batch);
}

bool ForeignLinks::Progress() {
  const bool advanced = near_->Progress();
  return (far_ && far_->Progress()) || advanced;
}

bool ForeignLinks::Arm() { return near_->Arm() && (!far_ || far_->Arm()); }

void ForeignLinks::TakeLeave() {
  for (const auto& [node, peer] : peers_) {
    Batch goodbye{kGoodbye};
    if (in_touch_.contains(peer.id)) peer.transport->Send(peer.id, goodbye);
  }
  const Transport::Deadline deadline = std::chrono::steady_clock::now() + kLeavingPatience;
  near_->Drain(deadline);
  if (far_) far_->Drain(deadline);
}

}  // namespace mpid::daemon
