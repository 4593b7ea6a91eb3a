// Messages on a stream socket, framed as in proto/channel.h, without ever blocking the loop.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/crypto/tls_session.h"
#include "google/protobuf/message_lite.h"
#include "os/event_loop.h"
#include "proto/channel.h"
#include "shm/unique_fd.h"

namespace mpid::daemon {

// Only between workers has it TLS.
struct Connection {
  shm::UniqueFd socket;
  std::unique_ptr<TlsSession> tls;
};

class Link {
 public:
  explicit Link(os::EventLoop& loop) : loop_(loop) {}

  // `on_lost` is called if the other side closes the link, or sends what is not a `Message`. Both
  // callbacks may close the link, but neither may open or destroy it.
  template <typename Message>
  void Open(Connection connection, std::function<void(const Message&)> on_message,
            os::EventLoop::Callback on_lost) {
    deliver_ = [on_message = std::move(on_message)](std::string_view bytes) {
      Message message;
      if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return false;
      on_message(message);
      return true;
    };
    on_lost_ = std::move(on_lost);
    socket_ = std::move(connection.socket);
    tls_ = std::move(connection.tls);
    Watch(/*writing=*/false);
  }
  void Close();
  bool is_open() const { return static_cast<bool>(socket_); }

  // Queues what the socket does not take at once. A closed link takes nothing. TLS, if it has
  // any, must be established.
  void Send(const google::protobuf::MessageLite& message);

 private:
  void Watch(bool writing);
  void Write();
  // Returns false if the link is lost.
  bool Read();

  os::EventLoop& loop_;
  std::function<bool(std::string_view)> deliver_;
  os::EventLoop::Callback on_lost_;
  shm::UniqueFd socket_;
  std::unique_ptr<TlsSession> tls_;
  os::Subscription watch_;
  bool writing_ = false;
  std::string incoming_;
  std::string outgoing_;
};

}  // namespace mpid::daemon
