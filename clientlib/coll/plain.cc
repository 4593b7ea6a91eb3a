#include "clientlib/coll/plain.h"

#include <numeric>
#include <vector>

#include "clientlib/coll/collectives.h"
#include "clientlib/coll/shared_collective.h"

namespace mpid::lib {
namespace {

Datatype* Byte() { return Datatype::Named(NamedType::kByte); }

IntArray ViewOf(std::span<const int64_t> values) { return {values.data(), values.size()}; }

std::vector<int64_t> StartsOf(std::span<const int64_t> sizes) {
  std::vector<int64_t> starts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), int64_t{0});
  return starts;
}

}  // namespace

void AwaitAllRanks(Comm& comm, ops::coll::Kind call) {
  if (SharedCollective* collective = SharedCollective::For(comm, 0))
    return collective->Barrier(Form::kInternal, call);
  Barrier(Form::kInternal, comm, call);
}

void BcastBytes(void* data, uint64_t bytes, int root, Comm& comm) {
  Bcast(Form::kInternal, data, static_cast<int64_t>(bytes), Byte(), root, comm);
}

void AllgatherBytes(const void* own, uint64_t bytes, void* all, Comm& comm) {
  const auto count = static_cast<int64_t>(bytes);
  Allgather(Form::kInternal, own, count, Byte(), all, count, *Byte(), comm);
}

void AlltoallBytes(const void* sent, uint64_t bytes, void* received, Comm& comm) {
  const auto count = static_cast<int64_t>(bytes);
  Alltoall(Form::kInternal, sent, count, Byte(), received, count, *Byte(), comm);
}

void AlltoallvBytes(const void* sent, std::span<const int64_t> sent_bytes, void* received,
                    std::span<const int64_t> received_bytes, Comm& comm) {
  Alltoallv(Form::kInternal, sent, ViewOf(sent_bytes), ViewOf(StartsOf(sent_bytes)), Byte(),
            received, ViewOf(received_bytes), ViewOf(StartsOf(received_bytes)), *Byte(), comm);
}

void AllreduceInts(std::span<int64_t> values, ops::ReduceOp op, Comm& comm) {
  if (SharedCollective* collective = SharedCollective::For(comm, values.size_bytes())) {
    return collective->Allreduce(Form::kInternal, values.data(), values.data(), values.size(),
                                 values.size_bytes(), {op, ops::Element::kInt64});
  }
  Allreduce(Form::kInternal, InPlace(), values.data(), std::ssize(values),
            *Datatype::Named(NamedType::kInt64T), *Op::Named(static_cast<NamedOp>(op)), comm);
}

}  // namespace mpid::lib
