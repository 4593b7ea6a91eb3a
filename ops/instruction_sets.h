// The instruction sets that Highway compiles for, and which of them this processor has. Include it
// before any of Highway's headers.
//
// Only Highway's headers are used. Its library, which could make this choice, calibrates a timer
// when it is loaded, and that would add 5 ms to the start of every rank.
#pragma once

#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)

namespace mpid::ops {

#ifdef __x86_64__
inline bool HasAvx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("fma");
}

inline bool HasAvx512() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

}  // namespace mpid::ops
