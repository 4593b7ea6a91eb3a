#include "daemon/worker/tree/silence.h"

#include <gtest/gtest.h>

namespace mpid::daemon {
namespace {

using std::chrono::seconds;

TEST(SilenceTest, AnOutageAndTheRetransmissionAfterItFitBeforeAnybodyIsLost) {
  for (const uint32_t timeout : {1, 2, 30, 300, 86'400}) {
    for (const bool is_slow : {false, true}) {
      v1::Settings settings;
      settings.set_node_timeout_seconds(timeout);
      settings.set_slow_retransmits(is_slow);
      const Silence silence(settings);
      // TCP's pauses double, so without a bound the last is as long as all before it.
      const auto pause = is_slow ? std::min(seconds(timeout), os::kLongestRetransmitPause)
                                 : os::RetransmitPauseFor(seconds(timeout));

      EXPECT_GT((silence.beats_to_lose_parent() - 2) * silence.beat(), seconds(timeout) + pause);
      EXPECT_GT(silence.beats_to_lose_node(), silence.beats_to_lose_parent() + 1);
      EXPECT_LE(silence.beats_to_lose_node() * silence.beat(),
                seconds(timeout) * (is_slow ? 2.35 : 1.45) + seconds(2));
    }
  }
}

}  // namespace
}  // namespace mpid::daemon
