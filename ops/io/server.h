// A node's file server: it takes the requests of protocol.h and runs them on its storage.
//
// Accesses queue in lanes, each of which runs one at a time. A file has a lane for each rank, one
// for its collective accesses, and one for all accesses in atomic mode. So a rank that is stopped
// holds up only what it takes part in, and memory is bounded by the number of lanes in use.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "ops/io/access.h"
#include "ops/io/descriptors.h"
#include "ops/io/shared_pointer.h"

namespace mpid::ops::io {

// For one thread, except where noted. The storage must stop before this is destroyed.
class Server {
 public:
  Server(const Site& site, Endpoint& endpoint, Storage& storage);

  // These two are for any thread.
  int32_t Adopt(FileDescriptor descriptor);
  const Traffic& traffic() const { return shop_.traffic; }

  // False if nothing happened. Then nothing will until a record arrives or the storage ends a task.
  bool Advance();

 private:
  struct File {
    FileDescriptor descriptor;
    Pooled<SharedPointer> pointer;  // From its first use.
    int collective_error = 0;
  };
  struct Arrival {
    Petition petition;
    Pooled<Operation> receive;
    std::optional<ProcessId> remote_sender;
  };
  // An access that waits for its turn, or has begun.
  struct Queued {
    std::shared_ptr<File> file;
    std::vector<Petition> petitions;
    int error = 0;
    std::shared_ptr<FileDescriptor::Use> use;
    std::optional<Access> access;
  };
  // A request that is one blocking call.
  struct WorkerRequest {
    Request request;
    std::shared_ptr<File> file;                // Until it starts.
    std::shared_ptr<FileDescriptor::Use> use;  // From then on.
    Reply reply;
    Done done{false};
  };
  using Place = std::pair<int32_t, uint64_t>;  // A file, and a number within it.

  void AwaitRequest();
  bool TakeRequests();
  void Accept(Petition petition);
  void Enqueue(const std::shared_ptr<File>& file, Petition petition);
  void Abandon(const std::shared_ptr<File>& file, const Request& request);
  bool AdvanceLanes();
  bool AdvanceWorkerRequests();
  bool TryStart(WorkerRequest& worker_request);
  std::shared_ptr<File> FileOf(const Request& request);

  Workshop shop_;
  Pooled<Operation> probe_;
  std::list<Arrival> arrivals_;
  std::map<Place, std::vector<Petition>> gathering_;
  std::map<Place, std::list<Queued>> lanes_;
  std::list<WorkerRequest> worker_requests_;

  std::mutex files_lock_;  // Guards the map, not the files in it.
  std::map<int32_t, std::shared_ptr<File>> files_;
  int32_t last_file_ = 0;
};

}  // namespace mpid::ops::io
