// Kernels in which all ranks take part.
#include <stdlib.h>

#include "kernel.h"

// `in` and `out` have one or more blocks of `count` doubles. Double i of a block holds i, but the
// first changes in each round, so that each round can be checked without reading all of it.
typedef struct {
  double* in;
  double* out;
  int count, blocks;
  double round;
} Buffers;

static Buffers NewBuffers(size_t bytes, int blocks) {
  const size_t count = bytes / sizeof(double);
  Buffers buffers = {NewDoubles(count * blocks), NewDoubles(count * blocks), (int)count, blocks, 0};
  for (size_t i = 0; i < count * blocks; ++i) buffers.in[i] = (double)(i % count);
  return buffers;
}

// The rest of each block in `out` should be `factor` times what it is in `in`.
static void CheckAndFree(Buffers* buffers, int factor) {
  for (size_t i = 0; i < (size_t)buffers->count * buffers->blocks; ++i) {
    CheckData(i % buffers->count == 0 || buffers->out[i] == factor * buffers->in[i]);
  }
  free(buffers->in);
  free(buffers->out);
}

static double TimeAndCheck(void (*step)(void*), Buffers buffers, int factor) {
  const double time = TimePerStep(step, &buffers);
  CheckAndFree(&buffers, factor);
  return time;
}

static void BarrierStep(void* state __attribute__((unused))) { MPI_Barrier(MPI_COMM_WORLD); }

static double Barrier(size_t bytes __attribute__((unused))) {
  return TimePerStep(BarrierStep, NULL);
}

static void CheckSum(void* state) {
  const Buffers* buffers = state;
  CheckData(*buffers->out == world_size * (buffers->round + (world_size - 1) / 2.0));
}

static void AllreduceStep(void* state) {
  Buffers* buffers = state;
  *buffers->in = ++buffers->round + world_rank;
  MPI_Allreduce(buffers->in, buffers->out, buffers->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CheckSum(buffers);
}

static double Allreduce(size_t bytes) {
  return TimeAndCheck(AllreduceStep, NewBuffers(bytes, 1), world_size);
}

static MPI_Request StartAllreduce(void* state) {
  Buffers* buffers = state;
  *buffers->in = ++buffers->round + world_rank;
  MPI_Request request;
  MPI_Iallreduce(buffers->in, buffers->out, buffers->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                 &request);
  return request;
}

static double OverlappedAllreduce(size_t bytes) {
  Buffers buffers = NewBuffers(bytes, 1);
  const double time = TimeLeftAfterSleep(StartAllreduce, CheckSum, &buffers);
  CheckAndFree(&buffers, world_size);
  return time;
}

// The root moves on by one in each round, so that rounds cannot run ahead of the receivers.
static void BroadcastStep(void* state) {
  Buffers* buffers = state;
  const int root = (int)((long)++buffers->round % world_size);
  double* data = world_rank == root ? buffers->in : buffers->out;
  *buffers->in = buffers->round;
  MPI_Bcast(data, buffers->count, MPI_DOUBLE, root, MPI_COMM_WORLD);
  CheckData(*data == buffers->round);
}

static double Broadcast(size_t bytes) {
  if (world_size < 2) Fail("this kernel takes 2 ranks or more");
  return TimeAndCheck(BroadcastStep, NewBuffers(bytes, 1), 1);
}

static void AlltoallStep(void* state) {
  Buffers* buffers = state;
  const size_t count = buffers->count;
  ++buffers->round;
  for (int peer = 0; peer < world_size; ++peer) {
    buffers->in[peer * count] = buffers->round + world_rank * world_size + peer;
  }
  MPI_Alltoall(buffers->in, buffers->count, MPI_DOUBLE, buffers->out, buffers->count, MPI_DOUBLE,
               MPI_COMM_WORLD);
  for (int peer = 0; peer < world_size; ++peer) {
    CheckData(buffers->out[peer * count] == buffers->round + peer * world_size + world_rank);
  }
}

// `bytes` go from each rank to each rank.
static double Alltoall(size_t bytes) {
  return TimeAndCheck(AlltoallStep, NewBuffers(bytes, world_size), 1);
}

static void HaloStep(void* state) {
  Buffers* buffers = state;
  const int count = buffers->count;
  const int left = (world_rank + world_size - 1) % world_size;
  const int right = (world_rank + 1) % world_size;
  buffers->in[0] = buffers->in[count] = ++buffers->round + world_rank;
  MPI_Request requests[4];
  MPI_Irecv(buffers->out, count, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(buffers->out + count, count, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(buffers->in, count, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(buffers->in + count, count, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  CheckData(buffers->out[0] == buffers->round + left);
  CheckData(buffers->out[count] == buffers->round + right);
  double sum = 0;
  MPI_Allreduce(&buffers->round, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CheckData(sum == world_size * buffers->round);
}

// `bytes` go to each neighbour on a ring, and an allreduce of one double follows.
static double Halo(size_t bytes) { return TimeAndCheck(HaloStep, NewBuffers(bytes, 2), 1); }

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
    {"allreduce", Allreduce},
    {"overlap-allreduce", OverlappedAllreduce},
    {"bcast", Broadcast},
    {"alltoall", Alltoall},
    {"halo", Halo},
    {"comm-dup", CommDup},
    {NULL, NULL},
};
