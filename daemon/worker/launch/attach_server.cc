#include "daemon/worker/launch/attach_server.h"

#include <cerrno>

#include "absl/strings/str_format.h"
#include "os/unix_socket.h"
#include "proto/attach.h"
#include "proto/job_spec.h"

namespace mpid::daemon {

absl::Status AttachServer::Listen() {
  name_ = "mpid/ranks/" + proto::NewSecret();
  listener_ = os::Listen(name_, SOCK_SEQPACKET);
  if (!listener_) return absl::ErrnoToStatus(errno, "cannot listen for ranks");
  watch_ = loop_.Watch(listener_.get(), [this] { Accept(); });
  return absl::OkStatus();
}

std::string AttachServer::IssueTicket(uint32_t rank) {
  const std::string cookie = proto::NewSecret();
  rank_of_cookie_[cookie] = rank;
  return cookie + "@" + name_;
}

void AttachServer::Trust(uint32_t rank, shm::UniqueFd socket) { Await(std::move(socket), rank); }

void AttachServer::Accept() {
  shm::UniqueFd socket = os::Accept(listener_.get());
  if (socket) {
    if (os::PeerIsThisUser(socket.get())) Await(std::move(socket), std::nullopt);
  } else if (errno != EAGAIN && errno != ECONNABORTED) {
    const absl::Status status = absl::ErrnoToStatus(errno, "cannot accept a rank's connection");
    watch_.reset();
    events_.on_failure(status);
  }
}

void AttachServer::Await(shm::UniqueFd socket, std::optional<uint32_t> trusted_as) {
  const auto caller = callers_.insert(callers_.end(), {std::move(socket), trusted_as});
  caller->watch = loop_.Watch(caller->socket.get(), [this, caller] {
    shm::UniqueFd socket = std::move(caller->socket);
    const std::optional<uint32_t> rank = caller->trusted_as;
    callers_.erase(caller);
    Identify(std::move(socket), rank);
  });
}

void AttachServer::Identify(shm::UniqueFd socket, std::optional<uint32_t> rank) {
  proto::RankPacket packet;
  if (recv(socket.get(), &packet, sizeof packet, MSG_DONTWAIT) <= 0) {
    if (rank) events_.on_caller_lost(*rank);
    return;
  }
  const auto found = rank_of_cookie_.find(proto::TextOf(packet.text));
  if (found != rank_of_cookie_.end()) rank = found->second;
  if (packet.version != proto::kAttachVersion) {
    RefuseAttach(socket.get(),
                 absl::StrFormat("this libmpi speaks protocol %d but the job speaks protocol %d; "
                                 "use libmpi and mpiexec from one installation",
                                 packet.version, proto::kAttachVersion));
  } else if (packet.kind != proto::RankPacket::Kind::kAttach || !rank) {
    RefuseAttach(socket.get(),
                 absl::StrFormat("%s names no rank of this job", proto::kAttachVariable));
  } else {
    events_.on_caller(*rank, std::move(socket));
  }
}

void RefuseAttach(int socket, std::string_view reason) {
  proto::AttachReply reply;
  proto::SetText(reply.refusal, reason);
  os::SendPacket(socket, std::as_bytes(std::span(&reply, 1)));
}

}  // namespace mpid::daemon
