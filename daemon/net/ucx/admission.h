// UCX's TCP transport obeys whoever connects to its port, and has no setting against that. But it
// reaches its sockets through functions of its own library, and finds the plug-in's first. Those
// run a Handshake on each connection, and let UCX read nothing until the peer has proved its key.
// Nothing blocks, so a caller that says nothing delays nobody.
#pragma once

#include "daemon/net/ucx/handshake.h"

namespace mpid::daemon::ucx {

// While it exists, the connections that UCX uses on this thread are admitted by these keys.
class Admitting {
 public:
  explicit Admitting(const Keyring& keys);
  Admitting(const Admitting&) = delete;
  Admitting& operator=(const Admitting&) = delete;
  ~Admitting();

 private:
  const Keyring* const outer_;
};

// Whether the UCX that is loaded does use them. Ask on a thread that has had it open a TCP port.
bool CanAdmit();

}  // namespace mpid::daemon::ucx
