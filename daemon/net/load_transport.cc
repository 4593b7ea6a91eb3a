#include "daemon/net/load_transport.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>

namespace mpid::daemon {

std::unique_ptr<Transport> LoadTransport(TransportOptions options) {
  // UCX reads most of these while it is loaded. The user's own values win.
  for (const auto& [name, value] : {
           std::pair{"UCX_MEM_EVENTS", "no"},  // Its hooks take 400 ms to install.
           {"UCX_ERROR_SIGNALS", ""},
           {"UCX_DEBUG_SIGNO", "0"},
           {"UCX_WARN_UNUSED_ENV_VARS", "n"},
           // Or a node that is cut off would hold up the traffic with all others.
           {"UCX_TCP_CONN_NB", "y"},
           // An endpoint greets its peer as soon as it is made; see Gateway::TakeAddresses.
           {"UCX_RESOLVE_REMOTE_EP_ID", "on"},
           // A batch should be one write.
           {"UCX_TCP_TX_SEG_SIZE", "264k"},
           {"UCX_TCP_RX_SEG_SIZE", "264k"},
       }) {
    setenv(name, value, 0);
  }
  // Never closed: UCX leaves a thread behind.
  void* plug_in = dlopen("$ORIGIN/../lib/libmpid-ucx.so", RTLD_NOW | RTLD_LOCAL);
  void* entry = plug_in != nullptr ? dlsym(plug_in, "MpidOpenTransport") : nullptr;
  if (entry == nullptr) {
    throw std::runtime_error(std::string("a job on several nodes needs UCX: ") + dlerror());
  }
  return std::unique_ptr<Transport>(
      reinterpret_cast<decltype(&MpidOpenTransport)>(entry)(&options));
}

}  // namespace mpid::daemon
