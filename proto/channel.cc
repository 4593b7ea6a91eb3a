#include "proto/channel.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace mpid::proto {

void AppendFrame(const google::protobuf::MessageLite& message, std::string& frames) {
  const uint32_t length = htonl(message.ByteSizeLong());
  frames.append(reinterpret_cast<const char*>(&length), kFrameHeaderBytes);
  message.AppendToString(&frames);
}

size_t MessageBytes(const char* header) {
  uint32_t length = 0;
  memcpy(&length, header, kFrameHeaderBytes);
  return ntohl(length);
}

bool Channel::Send(const google::protobuf::MessageLite& message) {
  std::string frame;
  AppendFrame(message, frame);
  const std::lock_guard lock(sending_);
  for (size_t done = 0; done < frame.size();) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(send(socket(), &frame[done], frame.size() - done, MSG_NOSIGNAL));
    if (sent < 0) return false;
    done += sent;
  }
  return true;
}

bool Channel::Receive(google::protobuf::MessageLite& message) {
  std::string bytes;
  if (!ReceiveExactly(bytes, kFrameHeaderBytes)) return false;
  const size_t length = MessageBytes(bytes.data());
  return length <= kMaxMessageBytes && ReceiveExactly(bytes, length) &&
         message.ParseFromString(bytes);
}

bool Channel::ReceiveExactly(std::string& bytes, size_t count) {
  bytes.resize(count);
  for (size_t done = 0; done < count;) {
    const ssize_t received = TEMP_FAILURE_RETRY(recv(socket(), &bytes[done], count - done, 0));
    if (received <= 0) return false;
    done += received;
  }
  return true;
}

}  // namespace mpid::proto
