// Each gives the microseconds that one mechanism takes for so many bytes.
#pragma once

#include <cstddef>

#include "bench/floors/ring.h"

namespace floors {

inline constexpr size_t kWindow = 64;  // Of messages in a stream.

// On one node.
double Copy(size_t bytes);
double TwoCopies(size_t bytes);
double HalfEach(size_t bytes);
double Stream(size_t bytes);
double GuardedStream(size_t bytes);
double StoreAndFence(size_t bytes);
double AddAndFence(size_t bytes);
double ColdLook(size_t bytes);

// Between nodes.
double Tcp(size_t bytes);
double RelayedTcp(size_t bytes);
double RelayedStream(size_t bytes);
double RelayedSum(size_t bytes);

// From side 0 to side 1, guarded: each send and each posting of a receive takes a lock, so that
// another process could stand in, and each send ends with the fence that lets a receiver sleep.
void PassWindow(int side, Ring& ring, Bytes data);

}  // namespace floors
