#include "clientlib/p2p/partitioned.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {
namespace {

constexpr uint64_t kSmallestSlice = 16 << 10;
constexpr uint64_t kMostSlices = 64;

// Sends and receives pair up in the order of their initialization, so both sides count them.
class Pairings final : public CommState {
 public:
  static constexpr Place kPlace = Place::kPartitioned;

  // A tag for the pair's messages, with room below it for the number of a slice.
  int64_t NextTag(bool sends, int peer, int tag) {
    const uint32_t number = counts_[{sends, peer, tag}]++;
    return int64_t{tag} << 32 | static_cast<uint32_t>(number * kMostSlices);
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
        slice_bytes_(std::max(kSmallestSlice, (data_.bytes + kMostSlices - 1) / kMostSlices)),
        key_{comm.context().On(ops::Plane::kPartitioned),
             comm.state<Pairings>().NextTag(sends, peer, tag), sends ? comm.rank() : peer},
        slices_(peer == kProcNull ? 0 : SlicesOf(0, data_.bytes).end) {}

  void CheckPartition(int partition) const {
    if (partition < 0 || partition >= partitions_) {
      FailOn(source(), ErrorClass::kArg, "partition is %d; the request has 0 to %d", partition,
             partitions_ - 1);
    }
  }

 protected:
  // Even no data is one slice.
  Slices SlicesOf(uint64_t offset, uint64_t bytes) const {
    return {offset / slice_bytes_, (offset + std::max<uint64_t>(bytes, 1) - 1) / slice_bytes_ + 1};
  }
  Slices SlicesOf(int partition) const {
    if (slices_.empty()) return {0, 0};
    const uint64_t bytes = data_.bytes / static_cast<uint64_t>(partitions_);
    return SlicesOf(static_cast<uint64_t>(partition) * bytes, bytes);
  }
  bool AreDone(Slices range) const {
    return std::all_of(slices_.data() + range.first, slices_.data() + range.end,
                       [](const OwnedOperation& slice) { return slice->IsDone(); });
  }

  template <typename Prepare>
  void PostSlice(uint64_t index, Prepare prepare) {
    ops::Buffer part = data_;
    part.bytes = std::min(slice_bytes_, data_.bytes - index * slice_bytes_);
    ops::Operation& operation = *slices_[index];
    prepare(operation, {key_.context, key_.tag + static_cast<int64_t>(index), key_.source}, part);
    operation.skip = index * slice_bytes_;
    Driver().Post(operation);
  }

  int partitions() const { return partitions_; }
  int peer() const { return peer_; }
  int tag() const { return tag_; }
  const std::vector<OwnedOperation>& slices() const { return slices_; }

 private:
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
  uint64_t slice_bytes_;
  ops::MatchKey key_;
  std::vector<OwnedOperation> slices_;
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
      if (--missing_[slice] == 0) SendSlice(slice);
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
    if (partitions() == 0 && !slices().empty()) SendSlice(0);
  }
  bool PollComplete() override { return unready_ == 0 && AreDone({0, slices().size()}); }

  void SendSlice(uint64_t index) {
    PostSlice(index, [this](ops::Operation& send, const ops::MatchKey& key, ops::Buffer part) {
      send.PrepareSend(static_cast<Comm*>(source())->peer(peer()), key, part, false);
    });
  }

  std::vector<bool> ready_;
  int unready_ = 0;
  std::vector<int> missing_;  // For each slice, how many of its partitions are not ready.
};

class PartitionedReceive final : public PartitionedRequest {
 public:
  using PartitionedRequest::PartitionedRequest;

  bool HasArrived(int partition) const {
    CheckPartition(partition);
    const Slices range = SlicesOf(partition);
    if (!Driver().Test([&] { return AreDone(range); })) return false;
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
    for (uint64_t index = 0; index < slices().size(); ++index) {
      PostSlice(index, [this](ops::Operation& receive, const ops::MatchKey& key, ops::Buffer part) {
        receive.PrepareReceive(key, part, static_cast<Comm*>(source())->peer(peer()));
      });
    }
  }
  bool PollComplete() override { return AreDone({0, slices().size()}); }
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
  const auto* receive = dynamic_cast<PartitionedReceive*>(request);
  if (receive == nullptr) {
    FailOn(request->source(), ErrorClass::kRequest, "request is not a partitioned receive");
  }
  return receive->HasArrived(partition);
}

}  // namespace mpid::lib
