#include "ops/io/server.h"

#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <stdexcept>
#include <string>

#include "ops/io/request_check.h"
#include "ops/untrusted.h"

namespace mpid::ops::io {
namespace {

// A rank's own lane is named by its ProcessId, whose world is never 0 or all ones.
constexpr uint64_t kCollectiveLane = UINT64_MAX;
constexpr uint64_t kAtomicLane = 0;

Reply ReplyOf(int64_t result) {
  return result < 0 ? Reply{.error = errno} : Reply{.value = static_cast<uint64_t>(result)};
}

Reply RunWorkerRequest(FileDescriptor::Use& use, const Request& request) {
  if (!use.fd) return {.error = use.error};
  const int fd = use.fd.get();
  const auto amount = static_cast<off_t>(request.amount);
  switch (request.verb) {
    case Verb::kSize:
      // Unlike fstat, this also knows a block device's size, and asks an NFS server afresh.
      return ReplyOf(lseek(fd, 0, SEEK_END));
    case Verb::kResize:
      return ReplyOf(ftruncate(fd, amount));
    case Verb::kAllocate:
      return {.error = amount == 0 ? 0 : posix_fallocate(fd, 0, amount)};
    case Verb::kFlush:
      // EINVAL: it is a device, with nothing to flush.
      return fdatasync(fd) == 0 || errno == EINVAL ? Reply{} : Reply{.error = errno};
    case Verb::kClose:
      return ReplyOf(close(use.fd.release()));
    default:
      return {.error = EINVAL};
  }
}

}  // namespace

Server::Server(const Site& site, Endpoint& endpoint, Storage& storage)
    : shop_{{site, endpoint}, storage}, probe_(shop_.port.New<Operation>()) {
  AwaitRequest();
}

int32_t Server::Adopt(FileDescriptor descriptor) {
  const std::lock_guard lock(files_lock_);
  do {
    last_file_ = last_file_ % INT32_MAX + 1;
  } while (files_.contains(last_file_));
  files_[last_file_] = std::make_shared<File>(File{std::move(descriptor)});
  return last_file_;
}

bool Server::Advance() {
  bool advanced = shop_.port.Advance();
  advanced |= TakeRequests();
  advanced |= AdvanceLanes();
  return AdvanceWorkerRequests() || advanced;
}

void Server::AwaitRequest() {
  probe_->PrepareProbe(kRequestKey, {.waits = true, .takes = true});
  shop_.port.Post(*probe_);
}

bool Server::TakeRequests() {
  bool advanced = false;
  for (; probe_->IsDone(); advanced = true) {
    Arrival& arrival = arrivals_.emplace_back(
        Arrival{{shop_.port.Allocate(probe_->message_bytes)}, shop_.port.New<Operation>()});
    arrival.receive->PrepareReceive(
        kRequestKey, Buffer::InSegment(arrival.petition.block.get(), probe_->message_bytes));
    arrival.receive->message = probe_->message;
    const Link& link = *probe_->message->link;
    if (!link.endpoint) arrival.remote_sender = link.peer;
    shop_.port.Post(*arrival.receive);
    AwaitRequest();
  }
  for (auto arrival = arrivals_.begin(); arrival != arrivals_.end();) {
    if (arrival->receive->IsDone()) {
      if (arrival->receive->fault == Fault::kNone) {
        const std::span message(arrival->petition.block.get(), arrival->receive->bytes);
        if (arrival->remote_sender && !IsSoundRequest(message, *arrival->remote_sender)) {
          RefuseFrom(*arrival->remote_sender, "a garbled request to a file server");
        }
        Accept(std::move(arrival->petition));
      }
      arrival = arrivals_.erase(arrival);
      advanced = true;
    } else {
      ++arrival;
    }
  }
  return advanced;
}

std::shared_ptr<Server::File> Server::FileOf(const Request& request) {
  const std::lock_guard lock(files_lock_);
  const auto found = files_.find(request.file);
  if (found == files_.end()) {
    throw std::runtime_error("rank " + std::to_string(request.client.rank) +
                             " used a file that another rank had closed");
  }
  return found->second;
}

void Server::Accept(Petition petition) {
  const Request& request = petition.request();
  const std::shared_ptr<File> file = FileOf(request);
  if (request.verb == Verb::kRead || request.verb == Verb::kWrite) {
    return Enqueue(file, std::move(petition));
  }
  if (request.verb == Verb::kAbandon) return Abandon(file, request);
  if (request.verb == Verb::kAdvance) {
    if (!file->pointer) file->pointer = shop_.port.New<SharedPointer>();
    return shop_.port.Answer(request,
                             {.value = file->pointer->Advance(request.serial, request.amount),
                              .pointer = shm::RefTo(file->pointer.get()).offset()});
  }
  if (request.verb == Verb::kClose) {
    const std::lock_guard lock(files_lock_);
    files_.erase(request.file);
  }
  WorkerRequest& worker_request = worker_requests_.emplace_back();
  worker_request.request = request;
  worker_request.file = file;
}

void Server::Enqueue(const std::shared_ptr<File>& file, Petition petition) {
  const Request request = petition.request();
  const int error = request.parties > 1 ? file->collective_error : 0;
  std::vector<Petition> petitions;
  if (request.parties == 1 || error != 0) {
    petitions.push_back(std::move(petition));
  } else {
    const auto gathered = gathering_.try_emplace({request.file, request.serial}).first;
    gathered->second.push_back(std::move(petition));
    if (gathered->second.size() < request.parties) return;
    petitions = std::move(gathering_.extract(gathered).mapped());
    for (const Petition& other : petitions) {
      if (other.request().verb == request.verb) continue;
      throw std::runtime_error("ranks " + std::to_string(other.request().client.rank) + " and " +
                               std::to_string(request.client.rank) +
                               " are in one collective access to a file, but only one writes");
    }
  }
  const uint64_t lane = request.atomic        ? kAtomicLane
                        : request.parties > 1 ? kCollectiveLane
                                              : std::bit_cast<uint64_t>(request.client);
  Queued& queued = lanes_[{request.file, lane}].emplace_back();
  queued.file = file;
  queued.petitions = std::move(petitions);
  queued.error = error;
}

void Server::Abandon(const std::shared_ptr<File>& file, const Request& request) {
  file->collective_error = static_cast<int>(request.amount);
  auto waiting = gathering_.lower_bound({request.file, 0});
  while (waiting != gathering_.end() && waiting->first.first == request.file) {
    for (Petition& petition : waiting->second) Enqueue(file, std::move(petition));
    waiting = gathering_.erase(waiting);
  }
  shop_.port.Answer(request, {});
}

bool Server::AdvanceLanes() {
  bool advanced = false;
  for (auto lane = lanes_.begin(); lane != lanes_.end();) {
    std::list<Queued>& accesses = lane->second;
    Queued& first = accesses.front();
    if (!first.access) first.use = first.file->descriptor.TryUse();
    if (!first.access && first.use) {
      first.access.emplace(shop_, first.use->fd.get(), std::move(first.petitions),
                           first.error != 0 ? first.error : first.use->error);
    }
    advanced |= first.access && first.access->Advance();
    if (first.access && first.access->finished()) {
      first.access->Answer();
      accesses.pop_front();
      advanced = true;
    }
    lane = accesses.empty() ? lanes_.erase(lane) : std::next(lane);
  }
  return advanced;
}

bool Server::TryStart(WorkerRequest& worker_request) {
  worker_request.use = worker_request.file->descriptor.TryUse();
  if (!worker_request.use) return false;
  worker_request.file.reset();
  shop_.storage.Start(
      [&worker_request] {
        worker_request.reply = RunWorkerRequest(*worker_request.use, worker_request.request);
      },
      worker_request.done);
  return true;
}

bool Server::AdvanceWorkerRequests() {
  return worker_requests_.remove_if([this](WorkerRequest& worker_request) {
    if (!worker_request.use && !TryStart(worker_request)) return false;
    // Pairs with the store by which the storage ends its work.
    if (!worker_request.done.load(std::memory_order_acquire)) return false;
    shop_.port.Answer(worker_request.request, worker_request.reply);
    return true;
  }) != 0;
}

}  // namespace mpid::ops::io
