// How a thread rounds, and whether it flushes tiny numbers to zero, as a program built with -Ofast
// does. A reduction carries its rank's mode, so that the bits are the same whoever computes them.
#pragma once

#include <cstdint>

namespace mpid::ops {

// Zero is no mode, and stands for that of whichever thread computes.
enum class FloatMode : uint8_t {};

#if defined(__x86_64__)

// From the top: the x87's rounding and precision, two bits each; flush to zero; SSE's rounding, two
// bits; denormals are zero. The precision that does not exist is written as 0.
inline FloatMode CurrentFloatMode() {
  uint32_t sse = 0;
  uint16_t x87 = 0;
  asm volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
  return static_cast<FloatMode>(((x87 >> 4 & 0xf0) ^ 0x10) | (sse >> 12 & 0xe) | (sse >> 6 & 1));
}

inline void SetFloatMode(FloatMode mode) {
  const auto bits = static_cast<uint32_t>(mode);
  uint32_t sse = 0;
  uint16_t x87 = 0;
  asm volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
  sse = (sse & ~0xe040U) | (bits & 0xe) << 12 | (bits & 1) << 6;
  x87 = static_cast<uint16_t>((x87 & ~0xf00U) | ((bits ^ 0x10) & 0xf0) << 4);
  asm volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87) : "memory");
}

#elif defined(__aarch64__)

// Bits 19 to 25 of the control register, above a bit that is always set.
inline FloatMode CurrentFloatMode() {
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return static_cast<FloatMode>((control >> 18 & 0xfe) | 1);
}

inline void SetFloatMode(FloatMode mode) {
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  control = (control & ~(uint64_t{0xfe} << 18)) | (static_cast<uint64_t>(mode) & 0xfe) << 18;
  asm volatile("msr fpcr, %0" : : "r"(control) : "memory");
}

#else
#error "mpid does not know this processor's floating-point modes"
#endif

}  // namespace mpid::ops
