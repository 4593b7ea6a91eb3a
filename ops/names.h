// How the engine names processes, communicators and messages.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>

namespace mpid::ops {

// A process anywhere: the MPI_COMM_WORLD that it was started in, and its rank there.
struct ProcessId {
  uint32_t world = 0;
  uint32_t rank = 0;

  auto operator<=>(const ProcessId&) const = default;
  // In one comparison, where the default takes two.
  constexpr bool operator==(const ProcessId& other) const {
    return std::bit_cast<uint64_t>(*this) == std::bit_cast<uint64_t>(other);
  }
};

// The kinds of traffic on one communicator, which never match each other.
enum class Plane : uint8_t {
  kPointToPoint,
  kCollective,
  kPartitioned,
  kTagged,  // Communicator constructors that take a tag or a string instead of being collective.
};

// Names a communicator by the process that made up the name and that process's count of names.
// None is used twice, so making one needs no agreement on what is free.
struct Context {
  static constexpr int kPlaneBits = 4;

  static constexpr Context Make(ProcessId creator, uint64_t counter) {
    return {creator, counter << kPlaneBits};
  }
  constexpr Context On(Plane plane) const {
    return {creator, (serial >> kPlaneBits << kPlaneBits) | static_cast<uint64_t>(plane)};
  }
  constexpr Plane plane() const { return static_cast<Plane>(serial & ((1U << kPlaneBits) - 1)); }
  bool operator==(const Context&) const = default;

  ProcessId creator;
  uint64_t serial = 0;  // The counter, and below it the plane.
};

inline constexpr int32_t kAnySource = -1;
inline constexpr int64_t kAnyTag = -1;

// A sent tag with this bit is matched by its low 31 bits alone. The bits between are only shown to
// people.
inline constexpr int64_t kTagHasRemark = INT64_MIN;
constexpr int64_t MatchedPartOf(int64_t sent_tag) {
  return sent_tag < 0 ? sent_tag & INT32_MAX : sent_tag;
}

// What a message is matched by. `source` is the sender's rank in its own group of the communicator.
// The part of a tag that is matched is not negative.
struct MatchKey {
  Context context;
  int64_t tag = 0;
  int32_t source = 0;

  bool operator==(const MatchKey&) const = default;
};

}  // namespace mpid::ops
