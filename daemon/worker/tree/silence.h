// How long a link may be silent before it counts as lost. Silence is counted in beats and not in
// seconds, so a job that is suspended as a whole loses nobody.
#pragma once

#include <algorithm>
#include <chrono>

#include "os/tcp_patience.h"
#include "proto/v1/job.pb.h"

namespace mpid::daemon {

class Silence {
 public:
  explicit Silence(const v1::Settings& settings)
      : outage_(std::chrono::seconds(std::max(1U, settings.node_timeout_seconds()))),
        retransmit_pause_(settings.slow_retransmits()
                              ? std::min<Duration>(outage_, os::kLongestRetransmitPause)
                              : os::RetransmitPauseFor(outage_)) {}

  std::chrono::milliseconds beat() const { return outage_ / kBeatsInOutage; }

  // The silence began up to a beat before the outage. After it, TCP has to try again, and the hosts
  // may have to look for each other's addresses.
  int beats_to_lose_parent() const {
    return static_cast<int>((outage_ + retransmit_pause_ + std::chrono::seconds(1)) / beat()) + 3;
  }
  // A node that is cut off has ended its ranks before the others go on without them.
  int beats_to_lose_node() const { return beats_to_lose_parent() + 2; }

 private:
  using Duration = std::chrono::milliseconds;
  static constexpr int kBeatsInOutage = 16;

  Duration outage_;
  Duration retransmit_pause_;
};

}  // namespace mpid::daemon
