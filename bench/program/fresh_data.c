// Kernels for two nodes. Each step writes all that it sends and reads all that it receives, as
// programs do. A rank's partner is the one in its place on the other node.
#include <stdint.h>
#include <stdlib.h>

#include "kernel.h"

enum { kWindow = 16, kWorkMilliseconds = 10 };
static const size_t kMostInWindow = 16 << 20;

typedef struct {
  double* out;
  double* in;
  int count;   // Of a message, or of a collective's block.
  int blocks;  // In each buffer.
  double round;
  MPI_Win win;
  MPI_Group partner_group;
} State;

static int IsFirst(void) { return world_rank < world_size / 2; }
static int Partner(void) { return (world_rank + world_size / 2) % world_size; }

static void Write(double* data, size_t count, double value) {
  for (size_t i = 0; i < count; ++i) data[i] = value;
}

static void Read(const double* data, size_t count, double value) {
  const union {
    double value;
    uint64_t bits;
  } expected = {value};
  typedef uint64_t __attribute__((may_alias)) Bits;
  uint64_t wrong = 0;
  for (size_t i = 0; i < count; ++i) wrong |= ((const Bits*)data)[i] ^ expected.bits;
  CheckData(wrong == 0);
}

static size_t All(const State* state) { return (size_t)state->count * state->blocks; }

static State* Begin(void* argument, int writes) {
  State* state = argument;
  ++state->round;
  if (writes) Write(state->out, All(state), state->round);
  return state;
}

static void RoundTrip(State* state, int is_synchronous) {
  for (int turn = 0; turn < 2; ++turn) {
    if (IsFirst() == (turn == 0)) {
      Begin(state, 1);
      (is_synchronous ? MPI_Ssend : MPI_Send)(state->out, state->count, MPI_DOUBLE, Partner(), 0,
                                              MPI_COMM_WORLD);
    } else {
      MPI_Recv(state->in, state->count, MPI_DOUBLE, Partner(), 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
      Read(state->in, state->count, ++state->round);
    }
  }
}

static void Send(void* state) { RoundTrip(state, 0); }
static void Ssend(void* state) { RoundTrip(state, 1); }

static void ExchangeAround(State* state, int milliseconds) {
  MPI_Request requests[2 * kWindow];
  for (int block = 0; block < state->blocks; ++block) {
    const size_t at = (size_t)block * state->count;
    MPI_Irecv(state->in + at, state->count, MPI_DOUBLE, Partner(), 0, MPI_COMM_WORLD,
              &requests[block]);
  }
  for (int block = 0; block < state->blocks; ++block) {
    const size_t at = (size_t)block * state->count;
    MPI_Isend(state->out + at, state->count, MPI_DOUBLE, Partner(), 0, MPI_COMM_WORLD,
              &requests[state->blocks + block]);
  }
  if (milliseconds != 0) ComputeMilliseconds(milliseconds);
  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it cannot follow the loops.
  MPI_Waitall(2 * state->blocks, requests, MPI_STATUSES_IGNORE);
  Read(state->in, All(state), state->round);
}

static void Exchange(void* state) { ExchangeAround(Begin(state, 1), 0); }
static void Overlap(void* state) { ExchangeAround(Begin(state, 1), kWorkMilliseconds); }

static void Allreduce(void* argument) {
  State* state = Begin(argument, 1);
  MPI_Allreduce(state->out, state->in, state->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Read(state->in, state->count, state->round * world_size);
}

static void Bcast(void* argument) {
  State* state = Begin(argument, 0);
  const int root = (int)((int64_t)state->round % world_size);
  if (world_rank == root) Write(state->in, state->count, state->round);
  MPI_Bcast(state->in, state->count, MPI_DOUBLE, root, MPI_COMM_WORLD);
  if (world_rank != root) Read(state->in, state->count, state->round);
}

static void Allgather(void* argument) {
  State* state = Begin(argument, 0);
  Write(state->out, state->count, state->round);
  MPI_Allgather(state->out, state->count, MPI_DOUBLE, state->in, state->count, MPI_DOUBLE,
                MPI_COMM_WORLD);
  Read(state->in, All(state), state->round);
}

static void Alltoall(void* argument) {
  State* state = Begin(argument, 1);
  MPI_Alltoall(state->out, state->count, MPI_DOUBLE, state->in, state->count, MPI_DOUBLE,
               MPI_COMM_WORLD);
  Read(state->in, All(state), state->round);
}

static void Put(const State* state) {
  MPI_Put(state->out, state->count, MPI_DOUBLE, Partner(), 0, state->count, MPI_DOUBLE, state->win);
}

// In these four the first node's ranks are the origins, and the others wait in a barrier.
static void PutAndFlush(void* argument) {
  State* state = Begin(argument, IsFirst());
  if (!IsFirst()) return;
  Put(state);
  MPI_Win_flush(Partner(), state->win);
}

static void GetAndFlush(void* argument) {
  State* state = argument;
  if (!IsFirst()) return;
  state->out[0] = state->out[state->count - 1] = 1;
  MPI_Get(state->out, state->count, MPI_DOUBLE, Partner(), 0, state->count, MPI_DOUBLE, state->win);
  MPI_Win_flush(Partner(), state->win);
  Read(state->out, state->count, 0);
}

static void AccumulateFour(void* argument) {
  State* state = argument;
  state->round += 4;
  for (int i = 0; i < 4 && IsFirst(); ++i) {
    Write(state->out, state->count, 1);
    MPI_Accumulate(state->out, state->count, MPI_DOUBLE, Partner(), 0, state->count, MPI_DOUBLE,
                   MPI_SUM, state->win);
    (i < 3 ? MPI_Win_flush_local : MPI_Win_flush)(Partner(), state->win);
  }
}

static void LockedPut(void* argument) {
  State* state = Begin(argument, IsFirst());
  if (!IsFirst()) return;
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, Partner(), 0, state->win);
  Put(state);
  MPI_Win_unlock(Partner(), state->win);
}

static void PostStart(void* argument) {
  State* state = Begin(argument, 1);
  MPI_Win_post(state->partner_group, 0, state->win);
  MPI_Win_start(state->partner_group, 0, state->win);
  Put(state);
  MPI_Win_complete(state->win);
  MPI_Win_wait(state->win);
  Read(state->in, state->count, state->round);
}

static void Fence(void* argument) {
  State* state = Begin(argument, 1);
  MPI_Win_fence(0, state->win);
  Put(state);
  MPI_Win_fence(0, state->win);
  Read(state->in, state->count, state->round);
}

static double TimeInBuffers(void (*step)(void*), size_t bytes, int blocks) {
  if (world_size % 2 != 0 || bytes == 0) Fail("this kernel takes pairs of ranks, and some data");
  State state = {.count = (int)(bytes / sizeof(double)), .blocks = blocks};
  state.out = NewDoubles(All(&state));
  state.in = NewDoubles(All(&state));
  const double time = TimePerStep(step, &state);
  free(state.out);
  free(state.in);
  return time;
}

static double TimeInWindow(void (*step)(void*), size_t bytes, int locks_all) {
  State state = {.count = (int)(bytes / sizeof(double)), .blocks = 1};
  state.out = NewDoubles(state.count);
  MPI_Win_allocate((MPI_Aint)bytes, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &state.in,
                   &state.win);
  Write(state.in, state.count, 0);
  const int partner = Partner();
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &partner, &state.partner_group);
  MPI_Barrier(MPI_COMM_WORLD);
  if (locks_all) MPI_Win_lock_all(0, state.win);
  const double time = TimePerStep(step, &state);
  if (locks_all) MPI_Win_unlock_all(state.win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, state.win);
  if (!IsFirst()) Read(state.in, state.count, state.round);
  MPI_Group_free(&state.partner_group);
  MPI_Group_free(&world);
  MPI_Win_free(&state.win);
  free(state.out);
  return time;
}

static double TimeSend(size_t bytes) { return TimeInBuffers(Send, bytes, 1) / 2; }
static double TimeSsend(size_t bytes) { return TimeInBuffers(Ssend, bytes, 1) / 2; }
static double TimeExchange(size_t bytes) { return TimeInBuffers(Exchange, bytes, 1); }
static double TimeOverlap(size_t bytes) { return TimeInBuffers(Overlap, bytes, 1); }
static double TimeMany(size_t bytes) {
  const int fit = bytes * kWindow <= kMostInWindow ? kWindow : 2;
  return TimeInBuffers(Exchange, bytes, fit) / fit;
}
static double TimeAllreduce(size_t bytes) { return TimeInBuffers(Allreduce, bytes, 1); }
static double TimeBcast(size_t bytes) { return TimeInBuffers(Bcast, bytes, 1); }
static double TimeAllgather(size_t bytes) { return TimeInBuffers(Allgather, bytes, world_size); }
static double TimeAlltoall(size_t bytes) { return TimeInBuffers(Alltoall, bytes, world_size); }
static double TimePut(size_t bytes) { return TimeInWindow(PutAndFlush, bytes, 1); }
static double TimeGet(size_t bytes) { return TimeInWindow(GetAndFlush, bytes, 1); }
static double TimeAccumulate(size_t bytes) { return TimeInWindow(AccumulateFour, bytes, 1) / 4; }
static double TimeLock(size_t bytes) { return TimeInWindow(LockedPut, bytes, 0); }
static double TimePostStart(size_t bytes) { return TimeInWindow(PostStart, bytes, 0); }
static double TimeFence(size_t bytes) { return TimeInWindow(Fence, bytes, 0); }

const Kernel kFreshDataKernels[] = {
    {"fresh-send", TimeSend},         {"fresh-ssend", TimeSsend},
    {"fresh-exchange", TimeExchange}, {"fresh-many", TimeMany},
    {"fresh-overlap", TimeOverlap},   {"fresh-allreduce", TimeAllreduce},
    {"fresh-bcast", TimeBcast},       {"fresh-allgather", TimeAllgather},
    {"fresh-alltoall", TimeAlltoall}, {"fresh-put", TimePut},
    {"fresh-get", TimeGet},           {"fresh-accumulate", TimeAccumulate},
    {"fresh-lock", TimeLock},         {"fresh-post", TimePostStart},
    {"fresh-fence", TimeFence},       {NULL}};
