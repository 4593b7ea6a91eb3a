// However a rank polls, it does meanwhile what only it can do: run its own reduction function.
// ranks: 2
#include <functional>
#include <initializer_list>

#include "tests/check.h"

namespace {

int rank;
int reductions_run;

void Add(void* in, void* inout, int* /*count*/, MPI_Datatype* /*type*/) {
  *static_cast<int*>(inout) += *static_cast<int*>(in);
  ++reductions_run;
}

// The other rank's operand comes only when rank 0 has left MPI_Ireduce.
void PollWith(const std::function<void()>& poll) {
  MPI_Op add = MPI_OP_NULL;
  MPI_Op_create(Add, 1, &add);
  const int own = rank + 1;
  int sum = 0;
  reductions_run = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 1) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Ireduce(&own, &sum, 1, MPI_INT, add, 0, MPI_COMM_WORLD, &request);
  if (rank == 0) MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  while (rank == 0 && reductions_run == 0) poll();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQ(sum, rank == 0 ? 3 : 0);
  MPI_Op_free(&add);
}

void PollWindow(MPI_Win window, int target) {
  int seen = 0;
  const int zero = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  PollWith([&] {
    MPI_Win_lock(MPI_LOCK_SHARED, target, MPI_MODE_NOCHECK, window);
    MPI_Get(&seen, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_unlock(target, window);
  });
  MPI_Win_lock_all(0, window);
  PollWith([&] {
    MPI_Rget_accumulate(nullptr, 0, MPI_INT, &seen, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_NO_OP,
                        window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  PollWith([&] {
    MPI_Rget(&seen, 1, MPI_INT, target, 0, 1, MPI_INT, window, &request);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  });
  PollWith([&] {
    MPI_Fetch_and_op(&zero, &seen, MPI_INT, target, 0, MPI_SUM, window);
    MPI_Win_flush_local(target, window);
  });
  PollWith([&] {
    MPI_Compare_and_swap(&zero, &zero, &seen, MPI_INT, target, 0, window);
    MPI_Win_flush_all(window);
  });
  PollWith([&] { MPI_Win_sync(window); });
  MPI_Win_unlock_all(window);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = RankIn(MPI_COMM_WORLD);
  int own = 0;
  int* allocated = nullptr;
  MPI_Win windows[2];
  MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &windows[0]);
  MPI_Win_allocate(sizeof own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &allocated, &windows[1]);
  for (MPI_Win& window : windows) {
    for (const int target : {0, 1}) PollWindow(window, target);
    MPI_Win_free(&window);
  }
  PollWith([] {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  });
  MPI_Finalize();
  return 0;
}
