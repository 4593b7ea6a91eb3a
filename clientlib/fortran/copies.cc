#include "clientlib/fortran/copies.h"

#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace mpid::fortran {
namespace {

struct Kept {
  std::vector<Copy> copies;
  bool active;
};
using KeptByRequest = std::map<MPI_Request, Kept>;

std::mutex mutex;

// Never destroyed: an operation may still use a copy while the process exits.
KeptByRequest& AllKept() {
  static auto* const kept = new KeptByRequest;
  return *kept;
}

// Nothing tells when the operation of a freed request ends, so its copies stay for good.
void Abandon(Kept kept) {
  static auto* const abandoned = new std::vector<Kept>;
  abandoned->push_back(std::move(kept));
}

bool IsDone(MPI_Request request) {
  int done = 1;
  if (request != MPI_REQUEST_NULL) PMPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
  return done != 0;
}

void WriteBackIfDone(Kept& kept, MPI_Request request) {
  if (!kept.active || !IsDone(request)) return;
  for (const Copy& copy : kept.copies) copy.WriteBack();
  kept.active = false;
}

}  // namespace

Copy::Copy(Shape shape, bool written)
    : shape_(std::move(shape)),
      bytes_(new char[shape_.size()]),
      original_(written ? new char[shape_.size()] : nullptr) {
  Fill();
}

void Copy::Fill() const {
  shape_.Gather(data());
  if (original_) std::memcpy(original_.get(), data(), shape_.size());
}

void Copy::WriteBack() const {
  if (original_) shape_.Scatter(data(), original_.get());
}

void KeepCopies(MPI_Request request, std::vector<Copy> copies, bool persistent) {
  const std::lock_guard lock(mutex);
  AllKept()[request] = {std::move(copies), !persistent};
  CopiesOfRequests::any_kept_.store(true, std::memory_order_relaxed);
}

// They are out of the map during the call, since another thread may be given a handle that it
// frees. Each goes with the program's variable for its request.
struct CopiesOfRequests::Taken
    : std::vector<std::pair<const MPI_Request*, KeptByRequest::node_type>> {};

void CopiesOfRequests::Take(const MPI_Request* requests, int count, RequestUse use) {
  auto taken = std::make_unique<Taken>();
  {
    const std::lock_guard lock(mutex);
    for (int i = 0; i < count; ++i) {
      if (auto node = AllKept().extract(requests[i])) {
        taken->emplace_back(&requests[i], std::move(node));
      }
    }
  }
  for (auto& [request, node] : *taken) {
    Kept& kept = node.mapped();
    if (use == RequestUse::kStart && !kept.active) {
      for (const Copy& copy : kept.copies) copy.Fill();
      kept.active = true;
    } else if (use == RequestUse::kFree) {
      WriteBackIfDone(kept, *request);
      const std::lock_guard lock(mutex);
      if (kept.active) Abandon(std::exchange(kept, {}));
    }
  }
  if (!taken->empty()) taken_ = taken.release();
}

void CopiesOfRequests::Settle() {
  const std::unique_ptr<Taken> taken(std::exchange(taken_, nullptr));
  for (auto& [request, node] : *taken) WriteBackIfDone(node.mapped(), *request);
  const std::lock_guard lock(mutex);
  for (auto& [request, node] : *taken) {
    if (*request != MPI_REQUEST_NULL) AllKept().insert(std::move(node));
  }
  any_kept_.store(!AllKept().empty(), std::memory_order_relaxed);
}

}  // namespace mpid::fortran
