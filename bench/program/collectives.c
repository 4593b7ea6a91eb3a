// Kernels in which all ranks take part. Where a buffer has a block for each rank, the size is that
// of one block. A root moves on by one in each round, so that rounds cannot run far ahead.
#include <stdlib.h>

#include "kernel.h"

// `in` and `out` have one or more blocks of `count` doubles. Double i of a block holds i, but the
// first changes in each round, so that each round can be checked without reading all of it.
typedef struct {
  double* in;
  double* out;
  int count, out_blocks;
  long round;
  int root;
  int factor;  // What the rest of `out` is in terms of `in`; 0 until this rank has got a result.
} Buffers;

static Buffers NewBuffers(size_t bytes, int in_blocks, int out_blocks) {
  const size_t count = bytes / sizeof(double);
  Buffers buffers = {NewDoubles(count * in_blocks), NewDoubles(count * out_blocks), (int)count,
                     out_blocks};
  for (int block = 0; block < in_blocks; ++block) {
    for (size_t i = 0; i < count; ++i) buffers.in[block * count + i] = (double)i;
  }
  return buffers;
}

static void CheckAndFree(Buffers* buffers) {
  for (int block = 0; block < buffers->out_blocks; ++block) {
    const double* out = buffers->out + (size_t)block * buffers->count;
    for (int i = 1; i < buffers->count; ++i) CheckData(out[i] == (double)buffers->factor * i);
  }
  free(buffers->in);
  free(buffers->out);
}

static double TimeAndCheck(void (*step)(void*), Buffers buffers) {
  const double time = TimePerStep(step, &buffers);
  CheckAndFree(&buffers);
  return time;
}

// What `sender` puts first in its block `block`.
static double Stamp(const Buffers* buffers, int sender, int block) {
  return (double)(buffers->round + sender + (long)block * world_size);
}

// The sum of that over the first `senders`.
static double SumOfStamps(const Buffers* buffers, int senders, int block) {
  return senders * (Stamp(buffers, 0, block) + (senders - 1) / 2.0);
}

static Buffers* NextRound(void* state, int in_blocks) {
  Buffers* buffers = state;
  ++buffers->round;
  if (++buffers->root == world_size) buffers->root = 0;
  for (int block = 0; block < in_blocks; ++block) {
    buffers->in[(size_t)block * buffers->count] = Stamp(buffers, world_rank, block);
  }
  return buffers;
}

static void Expect(Buffers* buffers, int block, double first, int factor) {
  CheckData(buffers->count == 0 || buffers->out[(size_t)block * buffers->count] == first);
  buffers->factor = factor;
}

static void ExpectFromEach(Buffers* buffers, int their_block) {
  for (int peer = 0; peer < world_size; ++peer) {
    Expect(buffers, peer, Stamp(buffers, peer, their_block), 1);
  }
}

static void ExpectSum(void* state) {
  Expect(state, 0, SumOfStamps(state, world_size, 0), world_size);
}

static void BarrierStep(void* state __attribute__((unused))) { MPI_Barrier(MPI_COMM_WORLD); }

static void BroadcastStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Bcast(world_rank == b->root ? b->in : b->out, b->count, MPI_DOUBLE, b->root, MPI_COMM_WORLD);
  if (world_rank != b->root) Expect(b, 0, Stamp(b, b->root, 0), 1);
}

static void GatherStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Gather(b->in, b->count, MPI_DOUBLE, b->out, b->count, MPI_DOUBLE, b->root, MPI_COMM_WORLD);
  if (world_rank == b->root) ExpectFromEach(b, 0);
}

static void ScatterStep(void* state) {
  Buffers* b = NextRound(state, world_size);
  MPI_Scatter(b->in, b->count, MPI_DOUBLE, b->out, b->count, MPI_DOUBLE, b->root, MPI_COMM_WORLD);
  Expect(b, 0, Stamp(b, b->root, world_rank), 1);
}

static void AllgatherStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Allgather(b->in, b->count, MPI_DOUBLE, b->out, b->count, MPI_DOUBLE, MPI_COMM_WORLD);
  ExpectFromEach(b, 0);
}

static void AlltoallStep(void* state) {
  Buffers* b = NextRound(state, world_size);
  MPI_Alltoall(b->in, b->count, MPI_DOUBLE, b->out, b->count, MPI_DOUBLE, MPI_COMM_WORLD);
  ExpectFromEach(b, world_rank);
}

static void ReduceStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Reduce(b->in, b->out, b->count, MPI_DOUBLE, MPI_SUM, b->root, MPI_COMM_WORLD);
  if (world_rank == b->root) ExpectSum(b);
}

static void AllreduceStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Allreduce(b->in, b->out, b->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  ExpectSum(b);
}

static void ReduceScatterStep(void* state) {
  Buffers* b = NextRound(state, world_size);
  MPI_Reduce_scatter_block(b->in, b->out, b->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Expect(b, 0, SumOfStamps(b, world_size, world_rank), world_size);
}

static void ScanStep(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Scan(b->in, b->out, b->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  Expect(b, 0, SumOfStamps(b, world_rank + 1, 0), world_rank + 1);
}

// A block goes to each neighbour on a ring, and an allreduce of one double follows.
static void HaloStep(void* state) {
  Buffers* b = NextRound(state, 2);
  const int count = b->count;
  const int left = (world_rank + world_size - 1) % world_size;
  const int right = (world_rank + 1) % world_size;
  MPI_Request requests[4];
  MPI_Irecv(b->out, count, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(b->out + count, count, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(b->in, count, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(b->in + count, count, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  Expect(b, 0, Stamp(b, left, 0), 1);
  Expect(b, 1, Stamp(b, right, 1), 1);
  double sum = 0;
  MPI_Allreduce(b->in, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CheckData(count == 0 || sum == SumOfStamps(b, world_size, 0));
}

static double Barrier(size_t bytes __attribute__((unused))) {
  return TimePerStep(BarrierStep, NULL);
}
static double Broadcast(size_t bytes) {
  return TimeAndCheck(BroadcastStep, NewBuffers(bytes, 1, 1));
}
static double Gather(size_t bytes) {
  return TimeAndCheck(GatherStep, NewBuffers(bytes, 1, world_size));
}
static double Scatter(size_t bytes) {
  return TimeAndCheck(ScatterStep, NewBuffers(bytes, world_size, 1));
}
static double Allgather(size_t bytes) {
  return TimeAndCheck(AllgatherStep, NewBuffers(bytes, 1, world_size));
}
static double Alltoall(size_t bytes) {
  return TimeAndCheck(AlltoallStep, NewBuffers(bytes, world_size, world_size));
}
static double Reduce(size_t bytes) { return TimeAndCheck(ReduceStep, NewBuffers(bytes, 1, 1)); }
static double Allreduce(size_t bytes) {
  return TimeAndCheck(AllreduceStep, NewBuffers(bytes, 1, 1));
}
static double ReduceScatter(size_t bytes) {
  return TimeAndCheck(ReduceScatterStep, NewBuffers(bytes, world_size, 1));
}
static double Scan(size_t bytes) { return TimeAndCheck(ScanStep, NewBuffers(bytes, 1, 1)); }
static double Halo(size_t bytes) { return TimeAndCheck(HaloStep, NewBuffers(bytes, 2, 2)); }

static MPI_Request StartAllreduce(void* state) {
  Buffers* b = NextRound(state, 1);
  MPI_Request request;
  MPI_Iallreduce(b->in, b->out, b->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  return request;
}

static double OverlappedAllreduce(size_t bytes) {
  Buffers buffers = NewBuffers(bytes, 1, 1);
  const double time = TimeLeftAfterSleep(StartAllreduce, ExpectSum, &buffers);
  CheckAndFree(&buffers);
  return time;
}

static void DupStep(void* state __attribute__((unused))) {
  MPI_Comm copy;
  int rank = -1;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Comm_rank(copy, &rank);
  CheckData(rank == world_rank);
  MPI_Comm_free(&copy);
}

static double CommDup(size_t bytes __attribute__((unused))) { return TimePerStep(DupStep, NULL); }

const Kernel kCollectiveKernels[] = {
    {"barrier", Barrier},
    {"bcast", Broadcast},
    {"gather", Gather},
    {"scatter", Scatter},
    {"allgather", Allgather},
    {"alltoall", Alltoall},
    {"reduce", Reduce},
    {"allreduce", Allreduce},
    {"reduce-scatter", ReduceScatter},
    {"scan", Scan},
    {"halo", Halo},
    {"overlap-allreduce", OverlappedAllreduce},
    {"comm-dup", CommDup},
    {NULL},
};
