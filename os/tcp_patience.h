// Lets a TCP connection outlast an outage, and take up again soon after it.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>

#include "shm/unique_fd.h"

namespace mpid::os {

// TCP doubles its pause after each lost packet, up to this, unless BoundRetransmitPause works.
inline constexpr std::chrono::seconds kLongestRetransmitPause(120);

// The kernel gives up after 15 pauses, so these must not be too short for the outage.
constexpr std::chrono::milliseconds RetransmitPauseFor(std::chrono::milliseconds outage) {
  return std::clamp<std::chrono::milliseconds>(outage / 8, std::chrono::seconds(1),
                                               kLongestRetransmitPause);
}

// False before Linux 6.15.
inline bool BoundRetransmitPause(int socket, std::chrono::milliseconds pause) {
  constexpr int kTcpRtoMaxMs = 44;
  const auto value = static_cast<int>(pause.count());
  return setsockopt(socket, IPPROTO_TCP, kTcpRtoMaxMs, &value, sizeof value) == 0;
}

inline bool CanBoundRetransmitPause() {
  const shm::UniqueFd probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return BoundRetransmitPause(probe.get(), kLongestRetransmitPause);
}

inline void OutlastOutage(int socket, std::chrono::milliseconds outage) {
  BoundRetransmitPause(socket, RetransmitPauseFor(outage));
  // Only for an outage longer than those 15 pauses: it also ends a link to a suspended job.
  if (outage <= 5 * kLongestRetransmitPause) return;
  const auto limit = static_cast<int>(2 * outage.count());
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof limit);
}

}  // namespace mpid::os
