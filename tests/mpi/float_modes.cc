// Sums round as the rank that asked for them does, whoever does the arithmetic, and whenever.
// ranks: 2 5
#include <unistd.h>

#include <cfenv>
#include <limits>
#include <utility>
#include <vector>

#include "tests/check.h"

namespace {

int rank;
int size;

void FlushTinyNumbers() {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

// Two operands whose sum tells the mode. The other ranks add zeros.
template <typename T>
struct Case {
  MPI_Datatype type;
  void (*set_mode)();
  T first;
  T second;
  T sum;
};

template <typename T>
void CheckAllreduce(const Case<T>& each, int count) {
  const std::vector<T> own(count, rank == 0 ? each.first : rank == size - 1 ? each.second : 0);
  std::vector<T> sums(count);
  const auto check = [&] {
    std::fesetenv(FE_DFL_ENV);
    for (T& sum : sums) CHECK(std::exchange(sum, -1) == each.sum);
  };
  MPI_Request persistent = MPI_REQUEST_NULL;
  MPI_Allreduce_init(own.data(), sums.data(), count, each.type, MPI_SUM, MPI_COMM_WORLD,
                     MPI_INFO_NULL, &persistent);
  for (int away = -1; away < size; away += size - 1) {
    each.set_mode();
    MPI_Allreduce(own.data(), sums.data(), count, each.type, MPI_SUM, MPI_COMM_WORLD);
    check();

    // The worker stands in for a rank that is away. The others have changed their mode since.
    for (MPI_Request request : {MPI_REQUEST_NULL, persistent}) {
      each.set_mode();
      if (request == persistent) {
        MPI_Start(&request);
      } else {
        MPI_Iallreduce(own.data(), sums.data(), count, each.type, MPI_SUM, MPI_COMM_WORLD,
                       &request);
      }
      std::fesetenv(FE_DFL_ENV);
      if (rank == away) usleep(20000);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      check();
    }
  }
  MPI_Request_free(&persistent);
}

// The target has the usual mode.
template <typename T>
void CheckAccumulate(const Case<T>& each, bool allocated) {
  T own = 0;
  T* cell = &own;
  MPI_Win window = MPI_WIN_NULL;
  if (allocated) {
    MPI_Win_allocate(sizeof(T), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  } else {
    MPI_Win_create(cell, sizeof(T), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  }
  *cell = each.first;
  MPI_Win_fence(0, window);
  if (rank == 0) {
    each.set_mode();
    MPI_Accumulate(&each.second, 1, each.type, size - 1, 0, 1, each.type, MPI_SUM, window);
    std::fesetenv(FE_DFL_ENV);
  }
  MPI_Win_fence(0, window);
  CHECK(*cell == (rank == size - 1 ? each.sum : each.first));
  MPI_Win_free(&window);
}

template <typename T>
void Check(const Case<T>& each) {
  for (const int count : {1, 30000}) CheckAllreduce(each, count);
  for (const bool allocated : {false, true}) CheckAccumulate(each, allocated);
}

template <typename T>
void CheckRounding(MPI_Datatype type) {
  constexpr T kStep = std::numeric_limits<T>::epsilon();
  Check<T>({type, [] { std::fesetround(FE_UPWARD); }, 1, kStep / 8, 1 + kStep});
  Check<T>({type, [] {}, 1, kStep / 8, 1});
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  CheckRounding<float>(MPI_FLOAT);
  CheckRounding<long double>(MPI_LONG_DOUBLE);
  Check<double>({MPI_DOUBLE, FlushTinyNumbers, 0x1p-1070, 0x1p-1070, 0});
  MPI_Finalize();
  return 0;
}
