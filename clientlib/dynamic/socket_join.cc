#include "clientlib/dynamic/socket_join.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <string>

#include "clientlib/core/error.h"
#include "clientlib/dynamic/ports.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {
namespace {

constexpr size_t kNameBytes = 256;

// Writes `own` and reads as many bytes. The socket may be nonblocking.
std::string Swap(int socket, std::string own) {
  std::string other(own.size(), '\0');
  const CallScope::Released others_may_call;
  for (const short event : {POLLOUT, POLLIN}) {
    for (size_t done = 0; done < own.size();) {
      const size_t left = own.size() - done;
      const ssize_t count = event == POLLOUT ? send(socket, &own[done], left, MSG_NOSIGNAL)
                                             : recv(socket, &other[done], left, 0);
      if (count > 0) {
        done += count;
      } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        pollfd ready{socket, event};
        poll(&ready, 1, -1);
      } else {
        Fail(count == 0 ? ErrorClass::kOther : ErrorClass::kArg, "cannot use fd %d: %s", socket,
             count == 0 ? "the other end has closed it" : strerror(errno));
      }
    }
  }
  return other;
}

bool CanConnect(const std::string& port) {
  try {
    FindPort(port);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

RefPtr<Comm> CommJoin(int socket) {
  Comm* self = Comm::Named(NamedComm::kSelf);
  if (self == nullptr) Fail(ErrorClass::kOther, "it needs MPI_Init; a session is not enough");
  const TemporaryPort port;
  std::string other =
      Swap(socket, std::string(port.name()).append(kNameBytes, '\0').erase(kNameBytes));
  other.resize(strlen(other.c_str()));
  const bool accepts = port.name() < other;
  const bool willing = accepts || CanConnect(other);
  if (Swap(socket, willing ? "y" : "n") != "y" || !willing) return {};
  return accepts ? CommAccept(port.name(), nullptr, 0, *self)
                 : CommConnect(other, nullptr, 0, *self);
}

}  // namespace mpid::lib
