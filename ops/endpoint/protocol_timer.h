// The pipeline is several times quicker than CMA on some machines, and as much slower on others. It
// even depends on which caches two cores share, and a virtual machine hides that. So each rank
// times both, for each order of size, and keeps to the quicker.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "ops/protocol.h"
#include "tuning/tuning.h"

namespace mpid::ops {

class ProtocolTimer {
 public:
  // For the next message: kPipeline or kCma. Now and then it is the slower, to time that again.
  Protocol Suggest(uint64_t bytes) {
    // Until a queue has gone round its chunks a few times, most of them are in new pages.
    if (broken_in_ < 4 * tuning::kQueueBytesOfRank) {
      broken_in_ += bytes;
      return Protocol::kPipeline;
    }
    Sizes& sizes = SizesOf(bytes);
    const uint32_t turn = sizes.turns++;
    // Trials come in runs, because a protocol's first use after the other finds cold caches.
    if (turn < tuning::kTrialRun) return Protocol::kCma;
    if (sizes.pipeline == kUnknown) return Protocol::kPipeline;
    const Protocol quicker = sizes.pipeline < sizes.cma ? Protocol::kPipeline : Protocol::kCma;
    if (turn - sizes.last_trial >= sizes.Period()) {
      sizes.last_trial = turn;
      sizes.on_trial = quicker == Protocol::kCma ? Protocol::kPipeline : Protocol::kCma;
    }
    return turn - sizes.last_trial < tuning::kTrialRun ? sizes.on_trial : quicker;
  }

  // A pipeline is not charged for the time in which earlier transfers ended: it stood behind them.
  void Report(uint64_t bytes, Protocol protocol, uint64_t began, uint64_t ended) {
    const uint64_t earlier_end = std::exchange(latest_end_, ended);
    const bool is_pipeline = protocol == Protocol::kPipeline;
    const bool stood_behind = is_pipeline && began < earlier_end;
    const float sample = static_cast<float>(ended - (stood_behind ? earlier_end : began)) /
                         static_cast<float>(bytes);
    Sizes& sizes = SizesOf(bytes);
    float& cost = is_pipeline ? sizes.pipeline : sizes.cma;
    if (stood_behind && cost != kUnknown) {
      // Meanwhile the sender may have done its part of this one, so only the mean of such counts.
      cost += (std::min(sample, 2 * cost) - cost) / tuning::kTimingWeight;
    } else {
      // Disturbances only ever add time, so good news is believed at once and bad news slowly,
      // unless it is about the one that is behind anyway.
      const bool is_behind = cost > std::min(sizes.pipeline, sizes.cma);
      cost = std::min(sample, cost + cost / (is_behind ? 1 : tuning::kTimingWeight));
    }
  }

 private:
  static constexpr float kUnknown = std::numeric_limits<float>::max();

  struct Sizes {
    // Turns from one trial to the next.
    uint32_t Period() const {
      if (last_trial == 0) return tuning::kTimingWeight;  // The first ones met memory that was new.
      const float slower = std::max(pipeline, cma);
      if (slower == kUnknown) return tuning::kTrialPeriod;
      const float loss = tuning::kTrialRun * (slower / std::min(pipeline, cma) - 1);
      return static_cast<uint32_t>(
          std::fmin(tuning::kLongestTrialPeriod, tuning::kTrialPeriod * std::fmax(loss, 1)));
    }

    float pipeline = kUnknown;  // Nanoseconds a byte.
    float cma = kUnknown;
    uint32_t turns = 0;
    uint32_t last_trial = 0;
    Protocol on_trial{};
  };

  Sizes& SizesOf(uint64_t bytes) {
    return sizes_[std::min<size_t>(std::bit_width(bytes / tuning::kCheapCopy), sizes_.size() - 1)];
  }

  std::array<Sizes, 16> sizes_{};
  uint64_t latest_end_ = 0;
  uint64_t broken_in_ = 0;
};

}  // namespace mpid::ops
