// The engine's invariants. Each names what was expected.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace mpid {

[[noreturn, gnu::cold, gnu::noinline]] inline void FailCheck(const char* expected) {
  throw std::runtime_error(std::string("the job's shared memory is corrupt: expected ") + expected);
}

// Holds in every build, and ends the job with a message. It is for all but a short message's path.
inline void Check(bool holds, const char* expected) {
  if (!holds) [[unlikely]] {
    FailCheck(expected);
  }
}

// The same for that path, under sanitizers and with --config=checked, where the tests run too.
inline void Assert([[maybe_unused]] bool holds, [[maybe_unused]] const char* expected) {
#ifdef MPID_ASSERTIONS
  if (holds) return;
  std::fprintf(stderr, "mpid: assertion failed: expected %s\n", expected);
  std::abort();
#endif
}

}  // namespace mpid
