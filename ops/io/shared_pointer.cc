#include "ops/io/shared_pointer.h"

namespace mpid::ops::io {

#if defined(__x86_64__)
[[gnu::target("cx16")]]
#endif
uint64_t
SharedPointer::Advance(uint64_t serial, uint64_t amount) {
  using State = decltype(state_);
  // No plain load of 16 bytes is atomic, so the first try is a guess.
  for (State expected = 0;;) {
    const uint64_t before = expected >> 64 == serial ? static_cast<uint64_t>(expected) : 0;
    const State found =
        __sync_val_compare_and_swap(&state_, expected, State{serial} << 64 | (before + amount));
    if (found == expected) return before;
    expected = found;
  }
}

}  // namespace mpid::ops::io
