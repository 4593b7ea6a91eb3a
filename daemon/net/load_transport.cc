#include "daemon/net/load_transport.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

#include "os/plug_in.h"

namespace mpid::daemon {

std::unique_ptr<BlockTransport> LoadTransport(TransportOptions options) {
  // RDMA pins memory.
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  locked.rlim_cur = locked.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &locked);

  const int64_t outage = options.outage.count();
  const auto seconds = [](int64_t count, int64_t least) {
    return std::to_string(std::clamp<int64_t>(count, least, INT16_MAX)) + "s";
  };
  // This also turns off UCX's cache of registrations, which would not see a rank free its pages.
  setenv("UCX_MEM_EVENTS", "no", 1);
  // UCX reads most of these while it is loaded. The user's own values win.
  for (const auto& [name, value] : {
           std::pair<const char*, std::string>{"UCX_ERROR_SIGNALS", ""},
           {"UCX_DEBUG_SIGNO", "0"},
           {"UCX_WARN_UNUSED_ENV_VARS", "n"},
           // Or a node that is cut off would hold up the traffic with all others.
           {"UCX_TCP_CONN_NB", "y"},
           // An endpoint greets its peer as soon as it is made; see Gateway::TakeAddresses.
           {"UCX_RESOLVE_REMOTE_EP_ID", "on"},
           // A batch should be one write.
           {"UCX_TCP_TX_SEG_SIZE", "264k"},
           {"UCX_TCP_RX_SEG_SIZE", "264k"},
           // None of UCX's limits may be shorter than the outage. A NIC tries eight times.
           {"UCX_TCP_KEEPIDLE", seconds(outage, 10)},
           {"UCX_TCP_KEEPINTVL", seconds(outage / 4, 2)},
           {"UCX_TCP_KEEPCNT", "6"},
           {"UCX_RC_TIMEOUT", seconds(outage / 5, 1)},
           {"UCX_UD_TIMEOUT", seconds(2 * outage, 60)},
       }) {
    setenv(name, value.c_str(), 0);
  }
  auto* open = os::FunctionInPlugIn<decltype(MpidOpenTransport)>("libmpid-ucx.so",
                                                                 "MpidOpenTransport", "UCX");
  return std::unique_ptr<BlockTransport>(open(&options));
}

}  // namespace mpid::daemon
