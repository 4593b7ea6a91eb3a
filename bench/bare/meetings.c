// The barrier, and reductions of one number.
#include "bare.h"

typedef struct {
  _Alignas(kLine) atomic_long arrived;
  double numbers[kMostRanks];
} Meeting;

// Calls alternate between two.
static Meeting* meetings;
static long meeting_count;

void StartMeetings(void) { meetings = NewShared(2 * sizeof *meetings); }

double Meet(double number, MPI_Op op) {
  Meeting* meeting = &meetings[meeting_count % 2];
  meeting->numbers[own_rank] = number;
  atomic_fetch_add_explicit(&meeting->arrived, 1, memory_order_release);  // Pairs with AwaitCount.
  AwaitCount(&meeting->arrived, (meeting_count++ / 2 + 1) * rank_count);
  double result = meeting->numbers[0];
  for (int rank = 1; rank < rank_count; ++rank) {
    if (op == MPI_SUM) result += meeting->numbers[rank];
    if (op == MPI_MAX && meeting->numbers[rank] > result) result = meeting->numbers[rank];
  }
  return result;
}

int MPI_Barrier(MPI_Comm comm) {
  (void)comm;
  Meet(0, MPI_SUM);
  return MPI_SUCCESS;
}
