// What the machine's own mechanisms take, with no MPI: no matching, no checks, one message size.
// Each case has two sides, bound to two cores. Each is one plain way, which an MPI may better.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "bench/floors/floors.h"

namespace floors {
namespace {

struct Floor {
  const char* name;
  double (*measure)(size_t bytes);
  size_t bytes;
};

constexpr std::array kFloors{
    Floor{"copy-256k", Copy, 256 * kKib},
    Floor{"copy-1m", Copy, kMib},
    Floor{"copy-4m", Copy, 4 * kMib},
    Floor{"copy-16m", Copy, 16 * kMib},
    Floor{"copy-64m", Copy, 64 * kMib},
    Floor{"two-copies-8", TwoCopies, 8},
    Floor{"two-copies-1k", TwoCopies, kKib},
    Floor{"two-copies-64k", TwoCopies, 64 * kKib},
    Floor{"two-copies-16m", TwoCopies, 16 * kMib},
    Floor{"two-copies-64m", TwoCopies, 64 * kMib},
    Floor{"half-each-64k", HalfEach, 64 * kKib},
    Floor{"half-each-1m", HalfEach, kMib},
    Floor{"half-each-16m", HalfEach, 16 * kMib},
    Floor{"half-each-64m", HalfEach, 64 * kMib},
    Floor{"stream-8", Stream, 8},
    Floor{"guarded-stream-8", GuardedStream, 8},
    Floor{"store-and-fence", StoreAndFence, 8},
    Floor{"add-and-fence", AddAndFence, 8},
    Floor{"cold-look", ColdLook, 8},
    Floor{"tcp-8", Tcp, 8},
    Floor{"tcp-1m", Tcp, kMib},
    Floor{"relayed-tcp-8", RelayedTcp, 8},
    Floor{"relayed-tcp-1m", RelayedTcp, kMib},
    Floor{"relayed-stream-8", RelayedStream, 8},
    Floor{"relayed-sum-1m", RelayedSum, kMib},
};

}  // namespace
}  // namespace floors

// The argument is the number of repeats, of which the best counts.
int main(int argc, char** argv) {
  const long repeats = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 1;
  std::printf("%-26s%4s%12s\n", "floor", "unit", "no MPI");
  for (const floors::Floor& floor : floors::kFloors) {
    double best = floor.measure(floor.bytes);
    for (long i = 1; i < repeats; ++i) best = std::min(best, floor.measure(floor.bytes));
    std::printf("%-26s%4s%12.4g\n", floor.name, "us", best);
    std::fflush(stdout);
  }
}
