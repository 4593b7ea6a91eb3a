// Streaming a large message through the segment is several times faster than a direct copy on some
// machines, and as much slower on others; it even depends on which caches two cores share. A sender
// that helps with a direct copy halves it, but may pull the target out of the receiver's cache. So
// each rank times the paths, for each order of size, and keeps to the fastest.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>

namespace mpid::ops {

enum class Path : uint8_t { kStream, kDirect, kShared };

class PathChooser {
 public:
  // `opposite` is the path of a message that crosses this one. If only one of the two is streamed,
  // its sender makes a direct copy and half a stream. So it is taken unless it is twice as slow.
  Path Choose(uint64_t bytes, bool may_share, std::optional<Path> opposite = {}) {
    if (broken_in_ < kBytesToBreakIn) {
      broken_in_ += bytes;
      return Path::kStream;
    }
    Class& sizes = classes_[ClassOf(bytes)];
    const std::span paths(sizes.paths.data(), may_share ? kPaths : kPaths - 1);
    const uint32_t turn = sizes.turns++;
    auto best = std::ranges::min_element(paths, {}, &Trials::cost);
    if (opposite) {
      const auto same = paths.begin() + static_cast<ptrdiff_t>(*opposite);
      if (same->cost < 2 * best->cost) best = same;
    }
    for (Trials& path : paths) {
      if (sizes.trials_left != 0 || !IsDue(path, best->cost, turn)) continue;
      // Trials come in runs, because a path's first use after another finds cold caches.
      sizes.trials_left = kTrialRun;
      sizes.on_trial = static_cast<uint8_t>(&path - paths.data());
      path.last_trial = turn;
    }
    if (sizes.trials_left != 0) {
      --sizes.trials_left;
      if (sizes.on_trial < paths.size()) return static_cast<Path>(sizes.on_trial);
    }
    return static_cast<Path>(best - paths.begin());
  }

  bool FavoursStream(uint64_t bytes) const {
    const std::array<Trials, kPaths>& paths = classes_[ClassOf(bytes)].paths;
    const float direct = paths[static_cast<size_t>(Path::kDirect)].cost;
    return direct != kUnknown && paths[static_cast<size_t>(Path::kStream)].cost < direct;
  }

  // A stream is not charged for the time in which earlier transfers ended: it stood behind them.
  void Report(uint64_t bytes, Path path, uint64_t began, uint64_t ended) {
    const uint64_t earlier_end = std::exchange(latest_end_, ended);
    const bool stood_behind = path == Path::kStream && began < earlier_end;
    const uint64_t nanoseconds = ended - (stood_behind ? earlier_end : began);
    std::array<Trials, kPaths>& paths = classes_[ClassOf(bytes)].paths;
    float& cost = paths[static_cast<size_t>(path)].cost;
    const float sample = static_cast<float>(nanoseconds) / static_cast<float>(bytes);
    // Meanwhile the sender may have done its part of this one, so only the mean of such counts.
    if (stood_behind && cost != kUnknown) {
      cost += (std::min(sample, 2 * cost) - cost) / kSamplesInMean;
      return;
    }
    // Disturbances only ever add time, so good news is believed at once and bad news slowly,
    // unless it is about the path that is behind anyway.
    const bool behind = cost > std::ranges::min(paths, {}, &Trials::cost).cost;
    cost = std::min(sample, cost * (behind ? 2 : 1.125F));
  }

 private:
  static constexpr size_t kPaths = 3;
  static constexpr float kUnknown = std::numeric_limits<float>::infinity();
  // Until a queue has carried this much, nearly all of its chunks are in new pages.
  static constexpr uint64_t kBytesToBreakIn = 1 << 20;
  static constexpr uint8_t kTrialRun = 2;
  // The first trials meet memory that is new, so they are repeated.
  static constexpr uint32_t kSettledTurn = 10;
  static constexpr uint32_t kTrialPeriod = 64;
  // A path that is far slower is tried less often, so that trials add only this share to the time.
  static constexpr float kTrialShare = 0.01F;
  static constexpr uint32_t kLongestPeriod = 1024;
  static constexpr float kSamplesInMean = 8;
  static constexpr int kSmallestWidth = 14;
  static constexpr int kClasses = 13;

  struct Trials {
    float cost = kUnknown;  // Nanoseconds a byte.
    uint32_t last_trial = 0;
  };
  struct Class {
    std::array<Trials, kPaths> paths{};  // By Path.
    uint32_t turns = 0;
    uint8_t on_trial = 0;
    uint8_t trials_left = 0;
  };

  static bool IsDue(const Trials& path, float best, uint32_t turn) {
    if (path.cost == kUnknown) return true;
    if (turn >= kSettledTurn && path.last_trial < kSettledTurn && path.cost != best) return true;
    const uint32_t since = turn - path.last_trial;
    const float loss = (path.cost - best) * kTrialRun;
    return path.cost != best && since >= kTrialPeriod &&
           (loss <= best * kTrialShare * static_cast<float>(since) || since >= kLongestPeriod);
  }

  static size_t ClassOf(uint64_t bytes) {
    const int width = static_cast<int>(std::bit_width(bytes));
    return static_cast<size_t>(std::clamp(width - kSmallestWidth, 0, kClasses - 1));
  }

  std::array<Class, kClasses> classes_{};
  uint64_t latest_end_ = 0;
  uint64_t broken_in_ = 0;
};

}  // namespace mpid::ops
