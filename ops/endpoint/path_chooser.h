// Streaming a large message through the segment is several times faster than a direct copy on some
// machines, and as much slower on others; it even depends on which caches two cores share. So each
// pair of ranks times both, for each order of size, and keeps to the faster.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace mpid::ops {

enum class Path : uint8_t { kStream, kDirect };

class PathChooser {
 public:
  Path Choose(uint64_t bytes) {
    Class& sizes = classes_[ClassOf(bytes)];
    const uint32_t turn = sizes.turns++;
    // Trials come in runs, because a path's first use after the other finds cold caches.
    if (turn < 2 * kTrialRun) return turn < kTrialRun ? Path::kStream : Path::kDirect;
    const bool trial = turn % kTrialPeriod >= kTrialPeriod - kTrialRun;
    return (sizes.cost[0] <= sizes.cost[1]) != trial ? Path::kStream : Path::kDirect;
  }

  void Report(uint64_t bytes, Path path, uint64_t nanoseconds) {
    float& cost = classes_[ClassOf(bytes)].cost[static_cast<size_t>(path)];
    const float sample = static_cast<float>(nanoseconds) / static_cast<float>(bytes);
    // Disturbances only ever add time, so good news is believed at once and bad news slowly.
    cost = cost == 0 ? sample : std::min(sample, cost * 1.125F);
  }

 private:
  static constexpr uint32_t kTrialRun = 2;
  static constexpr uint32_t kTrialPeriod = 64;
  static constexpr int kSmallestWidth = 15;
  static constexpr int kClasses = 12;

  struct Class {
    std::array<float, 2> cost{};  // Nanoseconds a byte, by Path.
    uint32_t turns = 0;
  };

  static size_t ClassOf(uint64_t bytes) {
    const int width = static_cast<int>(std::bit_width(bytes));
    return static_cast<size_t>(std::clamp(width - kSmallestWidth, 0, kClasses - 1));
  }

  std::array<Class, kClasses> classes_{};
};

}  // namespace mpid::ops
