// What tracing, profiling and the tool interface's events hear of a rank's calls. Most programs
// have no observer, and pay for a test of CallScope::observer().
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace mpid::ops {
struct Operation;
}

namespace mpid::lib {

class Comm;
class Datatype;

// The checked arguments of a call that communicates. Ranks and tags may be wildcards.
struct CallNote {
  enum class Peer : uint8_t { kNone, kRoot, kTarget, kTagged, kSentTo };

  // Of a call's buffers, the first that matters in this rank gives the type and the size.
  // `counts` is a number or an array of them, and `types` a pointer or a span of them.
  template <typename Counts, typename Types>
  [[gnu::cold, gnu::noinline]] CallNote& With(Counts counts, Types types) {
    if (type != nullptr) return *this;
    if constexpr (std::is_integral_v<Counts>) {
      Add(counts, types);
    } else if constexpr (std::is_pointer_v<Types>) {
      for (size_t i = 0; i < counts.size(); ++i) Add(counts[i], types);
    } else {
      for (size_t i = 0; i < counts.size(); ++i) Add(counts[i], types[i]);
    }
    return *this;
  }

  const Comm* comm = nullptr;
  Peer role = Peer::kNone;
  int peer = 0;
  int tag = 0;
  const Datatype* type = nullptr;
  uint64_t bytes = 0;

 private:
  template <typename Type>
  void Add(int64_t count, const Type* of) {
    if (of == nullptr) return;
    type = of;
    bytes += static_cast<uint64_t>(count) * static_cast<uint64_t>(of->size());
  }
};

// All but OnFailure are called inside a CallScope.
class Observer {
 public:
  // Calls that began before there was an observer have an end only.
  virtual void OnBegin(uint16_t function) = 0;
  virtual void OnEnd() = 0;
  // At most once in a call. If its role is kSentTo, the call sends a message unless it fails.
  virtual void OnArguments(const CallNote& note) = 0;
  virtual void OnFailure() = 0;

  // A persistent send has started.
  virtual void OnSent(const CallNote& note) = 0;
  // Once for a send or a receive that is complete. `type` may be null.
  virtual void OnConcluded(const ops::Operation& operation, const Datatype* type) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace mpid::lib
