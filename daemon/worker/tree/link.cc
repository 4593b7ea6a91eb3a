#include "daemon/worker/tree/link.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace mpid::daemon {

void Link::Close() {
  watch_.reset();
  socket_.reset();
  tls_.reset();
  incoming_.clear();
  outgoing_.clear();
}

void Link::Send(const google::protobuf::MessageLite& message) {
  if (!is_open()) return;
  if (tls_) {
    std::string frame;
    proto::AppendFrame(message, frame);
    tls_->Send(frame, outgoing_);
  } else {
    proto::AppendFrame(message, outgoing_);
  }
  if (!writing_) Write();
}

void Link::Watch(bool writing) {
  writing_ = writing;
  watch_.reset();
  const auto on_ready = [this] {
    if (writing_) Write();
    if (Read()) return;
    Close();
    on_lost_();
  };
  watch_ = loop_.Watch(socket_.get(), on_ready, writing ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Link::Write() {
  const ssize_t sent =
      send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) {
    outgoing_.erase(0, sent);
  } else if (errno != EAGAIN) {
    outgoing_.clear();  // Read will find the link lost, after the messages that did arrive.
  }
  if (writing_ == outgoing_.empty()) Watch(!outgoing_.empty());
}

bool Link::Read() {
  std::array<char, 64 << 10> bytes;
  const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (count <= 0) return count < 0 && errno == EAGAIN;
  const std::string_view arrived(bytes.data(), count);
  if (!tls_) {
    incoming_ += arrived;
  } else if (!tls_->Receive(arrived, incoming_, outgoing_)) {
    return false;
  } else if (!writing_ && !outgoing_.empty()) {
    Write();
  }
  size_t done = 0;
  while (incoming_.size() - done >= proto::kFrameHeaderBytes) {
    const size_t length = proto::MessageBytes(&incoming_[done]);
    const size_t start = done + proto::kFrameHeaderBytes;
    if (length > proto::kMaxMessageBytes) return false;
    if (incoming_.size() - start < length) break;
    if (!deliver_(std::string_view(incoming_).substr(start, length))) return false;
    if (!is_open()) return true;
    done = start + length;
  }
  incoming_.erase(0, done);
  return true;
}

}  // namespace mpid::daemon
