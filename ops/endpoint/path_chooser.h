// Streaming a large message through the segment is several times faster than a direct copy on some
// machines, and as much slower on others; it even depends on which caches two cores share. So each
// pair of ranks times both, for each order of size, and keeps to the faster.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace mpid::ops {

enum class Path : uint8_t { kStream, kDirect };

class PathChooser {
 public:
  Path Choose(uint64_t bytes) {
    Class& sizes = classes_[ClassOf(bytes)];
    const uint32_t turn = sizes.turns++;
    // Trials come in runs, because a path's first use after the other finds cold caches.
    if (turn < 2 * kTrialRun) return turn < kTrialRun ? Path::kStream : Path::kDirect;
    const auto [stream, direct] = sizes.cost;
    const float loss = (std::max(stream, direct) - std::min(stream, direct)) * kTrialRun;
    const float allowed =
        std::min(stream, direct) * kTrialShare * static_cast<float>(turn - sizes.last_trial);
    const bool due =
        turn % kTrialPeriod == 0 && (loss <= allowed || turn - sizes.last_trial >= kLongestPeriod);
    if (due) sizes.last_trial = turn;
    const bool trial = turn - sizes.last_trial < kTrialRun;
    return (stream <= direct) != trial ? Path::kStream : Path::kDirect;
  }

  // A stream is not charged for the time in which earlier transfers ended: it stood behind them.
  void Report(uint64_t bytes, Path path, uint64_t began, uint64_t ended) {
    const uint64_t earlier_end = std::exchange(latest_end_, ended);
    const uint64_t nanoseconds =
        ended - (path == Path::kStream ? std::max(began, earlier_end) : began);
    std::array<float, 2>& costs = classes_[ClassOf(bytes)].cost;
    float& cost = costs[static_cast<size_t>(path)];
    const float sample = static_cast<float>(nanoseconds) / static_cast<float>(bytes);
    // Disturbances only ever add time, so good news is believed at once and bad news slowly,
    // unless it is about the path that is behind anyway.
    const bool behind = cost > std::min(costs[0], costs[1]);
    cost = cost == 0 ? sample : std::min(sample, cost * (behind ? 2 : 1.125F));
  }

 private:
  static constexpr uint32_t kTrialRun = 2;
  static constexpr uint32_t kTrialPeriod = 64;
  // A path that is far slower is tried less often, so that trials add only this share to the time.
  static constexpr float kTrialShare = 0.02F;
  static constexpr uint32_t kLongestPeriod = 1024;
  static constexpr int kSmallestWidth = 14;
  static constexpr int kClasses = 13;

  struct Class {
    std::array<float, 2> cost{};  // Nanoseconds a byte, by Path.
    uint32_t turns = 0;
    uint32_t last_trial = 0;
  };

  static size_t ClassOf(uint64_t bytes) {
    const int width = static_cast<int>(std::bit_width(bytes));
    return static_cast<size_t>(std::clamp(width - kSmallestWidth, 0, kClasses - 1));
  }

  std::array<Class, kClasses> classes_{};
  uint64_t latest_end_ = 0;
};

}  // namespace mpid::ops
