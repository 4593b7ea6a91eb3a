// The socket by which ranks join their job: the worker's side of proto/attach.h.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "os/event_loop.h"

namespace mpid::daemon {

class AttachServer {
 public:
  struct Events {
    // A process of this user has shown `rank`'s cookie, and waits for a reply on `socket`.
    std::function<void(uint32_t rank, shm::UniqueFd socket)> on_caller;
    // A trusted caller has gone before it asked to attach.
    std::function<void(uint32_t rank)> on_caller_lost;
    std::function<void(const absl::Status&)> on_failure;
  };

  AttachServer(os::EventLoop& loop, Events events) : loop_(loop), events_(std::move(events)) {}

  absl::Status Listen();
  // The value of proto::kAttachVariable that lets a process attach as `rank`.
  std::string IssueTicket(uint32_t rank);
  // Serves a socket that was handed to the worker, so that its caller needs no cookie.
  void Trust(uint32_t rank, shm::UniqueFd socket);
  bool awaits_trusted_caller() const { return !listener_ && !callers_.empty(); }

 private:
  struct Caller {
    shm::UniqueFd socket;
    std::optional<uint32_t> trusted_as;
    os::Subscription watch;
  };

  void Accept();
  void Await(shm::UniqueFd socket, std::optional<uint32_t> trusted_as);
  void Identify(shm::UniqueFd socket, std::optional<uint32_t> rank);

  os::EventLoop& loop_;
  Events events_;
  std::string name_;
  shm::UniqueFd listener_;
  os::Subscription watch_;
  std::map<std::string, uint32_t, std::less<>> rank_of_cookie_;
  std::list<Caller> callers_;
};

// Answers a caller with the reason why it cannot attach.
void RefuseAttach(int socket, std::string_view reason);

}  // namespace mpid::daemon
