#include "clientlib/p2p/partitioned.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {
namespace {

constexpr uint64_t kSmallestSlice = 16 << 10;
constexpr uint64_t kMostSlices = 64;
// A pair has a tag for each slice of each power of two in size, so that sides which have cut their
// buffers differently never match. Its first tag is for the sender's total size.
constexpr uint64_t kTagsPerPair = 64 * kMostSlices;

// Sends and receives pair up in the order of their initialization, so both sides count them.
class Pairings final : public CommState {
 public:
  static constexpr Place kPlace = Place::kPartitioned;

  // The first tag of the pair's messages.
  int64_t NextTag(bool sends, int peer, int tag) {
    const uint32_t number = counts_[{sends, peer, tag}]++;
    return int64_t{tag} << 32 | static_cast<uint32_t>(number * kTagsPerPair);
  }

 private:
  std::map<std::tuple<bool, int, int>, uint32_t> counts_;
};

// A half-open range of slices.
struct Slices {
  uint64_t first;
  uint64_t end;
};

class PartitionedRequest : public Request {
 public:
  PartitionedRequest(bool sends, const void* buffer, int partitions, int64_t count,
                     const Datatype& type, int peer, int tag, Comm& comm)
      : Request(&comm, true),
        type_(&type),
        partitions_(partitions),
        peer_(peer),
        tag_(tag),
        data_(peer == kProcNull ? ops::Buffer{} : type.BufferAt(buffer, Total(partitions, count))),
        sent_bytes_(data_.bytes),
        key_{comm.context().On(ops::Plane::kPartitioned),
             comm.state<Pairings>().NextTag(sends, peer, tag), sends ? comm.rank() : peer} {
    if (peer != kProcNull) Cut();
  }

  bool NeedsOtherCalls() const override { return true; }

  void CheckPartition(int partition) const {
    if (partition < 0 || partition >= partitions_) {
      FailOn(source(), ErrorClass::kArg, "partition is %d; the request has 0 to %d", partition,
             partitions_ - 1);
    }
  }

 protected:
  // Even no data is one slice, and a partition beyond the sender's data goes with the last.
  Slices SlicesOf(int partition) const {
    if (slices_.empty()) return {0, 0};
    const uint64_t bytes = data_.bytes / static_cast<uint64_t>(partitions_);
    const uint64_t offset = static_cast<uint64_t>(partition) * bytes;
    const uint64_t last = (offset + std::max<uint64_t>(bytes, 1) - 1) / slice_bytes_;
    return {std::min(offset / slice_bytes_, slices_.size() - 1),
            std::min(last + 1, slices_.size())};
  }
  bool AreDone(Slices range) const {
    while (range.first < range.end && slices_[range.first]->IsDone()) ++range.first;
    return range.first == range.end;
  }

  void PostSlice(uint64_t index) {
    const uint64_t offset = std::min(index * slice_bytes_, data_.bytes);
    ops::Buffer part = data_;
    part.bytes = std::min(slice_bytes_, data_.bytes - offset);
    Post(*slices_[index], std::bit_width(slice_bytes_) * kMostSlices + index, part, offset);
  }

  // The standard wants equal sizes, but other MPIs take a longer receive. So the first start also
  // carries the sender's size. The receiver does not wait for it, and posts for an equal one.
  void PostSizeOnce() {
    if (slices_.empty() || size_) return;
    Post(*size_.emplace(), 0, ops::Buffer::InRank(&sent_bytes_, sizeof sent_bytes_), 0);
  }
  bool HasPassedSize() const { return !size_ || (*size_)->IsDone(); }

  // Makes slices for the sender's size, and cancels those that do not fit it. Returns the first
  // slice that must be posted anew.
  uint64_t Cut() {
    const uint64_t bytes =
        std::bit_ceil(std::max(kSmallestSlice, (sent_bytes_ + kMostSlices - 1) / kMostSlices));
    const uint64_t count = (std::max<uint64_t>(sent_bytes_, 1) - 1) / bytes + 1;
    const uint64_t kept =
        std::exchange(slice_bytes_, bytes) == bytes ? std::min(count, slices_.size()) : 0;
    for (; slices_.size() > kept; slices_.pop_back()) Driver().Cancel(*slices_.back());
    while (slices_.size() < count) slices_.emplace_back();
    return kept;
  }

  int partitions() const { return partitions_; }
  int peer() const { return peer_; }
  int tag() const { return tag_; }
  const std::deque<OwnedOperation>& slices() const { return slices_; }

 private:
  virtual void Prepare(ops::Operation& operation, ops::ProcessId peer, const ops::MatchKey& key,
                       const ops::Buffer& part) = 0;
  void Post(ops::Operation& operation, uint64_t place, const ops::Buffer& part, uint64_t skip) {
    Prepare(operation, static_cast<Comm*>(source())->peer(peer_),
            {key_.context, key_.tag + static_cast<int64_t>(place), key_.source}, part);
    operation.skip = skip;
    Driver().Post(operation);
  }

  static int64_t Total(int partitions, int64_t count) {
    int64_t total = 0;
    if (__builtin_mul_overflow(count, partitions, &total)) {
      Fail(ErrorClass::kCount, "partitions times count is more than 63 bits hold");
    }
    return total;
  }

  RefPtr<const Datatype> type_;
  int partitions_;
  int peer_;
  int tag_;
  ops::Buffer data_;
  uint64_t sent_bytes_;
  ops::MatchKey key_;
  std::optional<OwnedOperation> size_;
  uint64_t slice_bytes_ = 0;
  std::deque<OwnedOperation> slices_;
};

class PartitionedSend final : public PartitionedRequest {
 public:
  using PartitionedRequest::PartitionedRequest;

  void MarkReady(int partition) {
    CheckPartition(partition);
    if (ready_[static_cast<size_t>(partition)]) {
      FailOn(source(), ErrorClass::kArg, "partition %d is ready already", partition);
    }
    ready_[static_cast<size_t>(partition)] = true;
    const Slices range = SlicesOf(partition);
    for (uint64_t slice = range.first; slice < range.end; ++slice) {
      if (--missing_[slice] == 0) PostSlice(slice);
    }
    if (--unready_ == 0) Driver().WakeOtherThreads();
  }

  void Describe(Status& /*status*/) override {
    for (const OwnedOperation& slice : slices()) CheckInterruption(*slice, source());
  }

 private:
  void OnStart() override {
    ready_.assign(static_cast<size_t>(partitions()), false);
    unready_ = partitions();
    missing_.assign(slices().size(), 0);
    for (int partition = 0; partition < partitions(); ++partition) {
      const Slices range = SlicesOf(partition);
      for (uint64_t slice = range.first; slice < range.end; ++slice) ++missing_[slice];
    }
    PostSizeOnce();
    if (partitions() == 0 && !slices().empty()) PostSlice(0);
  }
  bool PollComplete() override {
    return unready_ == 0 && HasPassedSize() && AreDone({0, slices().size()});
  }

  void Prepare(ops::Operation& send, ops::ProcessId to, const ops::MatchKey& key,
               const ops::Buffer& part) override {
    send.PrepareSend(to, key, part, false);
  }

  std::vector<bool> ready_;
  int unready_ = 0;
  std::vector<int> missing_;  // For each slice, how many of its partitions are not ready.
};

class PartitionedReceive final : public PartitionedRequest {
 public:
  using PartitionedRequest::PartitionedRequest;

  bool HasArrived(int partition) {
    CheckPartition(partition);
    if (!Driver().Test([&] { return FollowsSender() && AreDone(SlicesOf(partition)); }))
      return false;
    const Slices range = SlicesOf(partition);
    for (uint64_t i = range.first; i < range.end; ++i) CheckInterruption(*slices()[i], source());
    return true;
  }

  void Describe(Status& status) override {
    status.source = peer();
    if (peer() == kProcNull) return;
    status.tag = tag();
    status.bytes = 0;
    for (const OwnedOperation& slice : slices()) {
      CheckInterruption(*slice, source());
      status.bytes += static_cast<int64_t>(slice->bytes);
      if (slice->fault != ops::Fault::kNone) {
        FailOn(source(), ErrorClass::kTruncate,
               "the partitioned send from rank %d is longer than this receive", peer());
      }
    }
  }

 private:
  void OnStart() override {
    PostSizeOnce();
    PostSlicesFrom(0);
  }
  bool PollComplete() override { return FollowsSender() && AreDone({0, slices().size()}); }

  bool FollowsSender() {
    if (!HasPassedSize()) return false;
    if (!std::exchange(follows_sender_, true) && !slices().empty()) PostSlicesFrom(Cut());
    return true;
  }
  void PostSlicesFrom(uint64_t first) {
    for (uint64_t index = first; index < slices().size(); ++index) PostSlice(index);
  }
  void Prepare(ops::Operation& receive, ops::ProcessId from, const ops::MatchKey& key,
               const ops::Buffer& part) override {
    receive.PrepareReceive(key, part, from);
  }

  bool follows_sender_ = false;
};

PartitionedSend& ActiveSend(Request& request) {
  auto* send = dynamic_cast<PartitionedSend*>(&request);
  if (send == nullptr || !send->active()) {
    FailOn(request.source(), ErrorClass::kRequest, "request is not an active partitioned send");
  }
  return *send;
}

}  // namespace

RefPtr<Request> PsendInit(const void* buffer, int partitions, int64_t count, const Datatype& type,
                          int dest, int tag, Comm& comm) {
  return MakeRef<PartitionedSend>(true, buffer, partitions, count, type, dest, tag, comm);
}

RefPtr<Request> PrecvInit(void* buffer, int partitions, int64_t count, const Datatype& type,
                          int source, int tag, Comm& comm) {
  return MakeRef<PartitionedReceive>(false, buffer, partitions, count, type, source, tag, comm);
}

void PreadyRange(int low, int high, Request& request) {
  PartitionedSend& send = ActiveSend(request);
  send.CheckPartition(low);
  send.CheckPartition(high);
  for (int partition = low; partition <= high; ++partition) send.MarkReady(partition);
}

void PreadyList(std::span<const int> partitions, Request& request) {
  PartitionedSend& send = ActiveSend(request);
  for (const int partition : partitions) send.CheckPartition(partition);
  for (const int partition : partitions) send.MarkReady(partition);
}

bool Parrived(Request* request, int partition) {
  if (request == nullptr || !request->active()) return true;
  auto* receive = dynamic_cast<PartitionedReceive*>(request);
  if (receive == nullptr) {
    FailOn(request->source(), ErrorClass::kRequest, "request is not a partitioned receive");
  }
  return receive->HasArrived(partition);
}

}  // namespace mpid::lib
