// Messages on a stream socket: each follows its length, as four bytes in network order.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>

#include "google/protobuf/message_lite.h"
#include "shm/unique_fd.h"

namespace mpid::proto {

// Changes when the two ends of a worker's links could no longer understand each other.
inline constexpr uint32_t kProtocolVersion = 3;

inline constexpr size_t kFrameHeaderBytes = 4;
inline constexpr size_t kMaxMessageBytes = size_t{64} << 20;

void AppendFrame(const google::protobuf::MessageLite& message, std::string& frames);
// The length of the message that follows `header`.
size_t MessageBytes(const char* header);

// The blocking form. Any thread may send, and one at a time may receive.
class Channel {
 public:
  explicit Channel(shm::UniqueFd socket) : socket_(std::move(socket)) {}

  // Both return false when the link is closed or broken.
  bool Send(const google::protobuf::MessageLite& message);
  bool Receive(google::protobuf::MessageLite& message);

  int socket() const { return socket_.get(); }
  // Nothing was read beyond the last message.
  shm::UniqueFd TakeSocket() { return std::move(socket_); }

 private:
  bool ReceiveExactly(std::string& bytes, size_t count);

  shm::UniqueFd socket_;
  std::mutex sending_;
};

}  // namespace mpid::proto
