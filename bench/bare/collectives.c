// Collectives of doubles among all ranks. Blocks go through shared memory, or with BARE_COPY=kernel
// straight from the sender's buffer.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bare.h"

enum { kMostShared = 1 << 20 };

typedef struct {
  _Alignas(kLine) atomic_long arrived;
  double numbers[kMostRanks];
} Meeting;

// What a rank offers in a call. The others say when they have read it.
typedef struct {
  _Alignas(kLine) atomic_long call;
  const char* address;
  pid_t pid;
  Counter reads;
  char copy[kMostShared];
} Offer;

// Calls alternate between two of each.
static Meeting* meetings;
static Offer (*offers)[2];
static long meeting_count;
static long call_count;
static long reads_due[2];
static int by_kernel;

void StartCollectives(void) {
  meetings = NewShared(2 * sizeof *meetings);
  offers = NewShared(rank_count * sizeof *offers);
  offers[own_rank][0].pid = offers[own_rank][1].pid = getpid();
  const char* copy = getenv("BARE_COPY");
  by_kernel = copy != NULL && strcmp(copy, "kernel") == 0;
}

static const double* Meet(double number) {
  Meeting* meeting = &meetings[meeting_count % 2];
  meeting->numbers[own_rank] = number;
  atomic_fetch_add_explicit(&meeting->arrived, 1, memory_order_release);  // Pairs with AwaitCount.
  AwaitCount(&meeting->arrived, (meeting_count++ / 2 + 1) * rank_count);
  return meeting->numbers;
}

int MPI_Barrier(MPI_Comm comm) {
  (void)comm;
  Meet(0);
  return MPI_SUCCESS;
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  if (count != 1) return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
  const double* numbers = Meet(*(const double*)(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf));
  double result = numbers[0];
  for (int rank = 1; rank < rank_count; ++rank) {
    if (op == MPI_SUM) result += numbers[rank];
    if (op == MPI_MAX && numbers[rank] > result) result = numbers[rank];
  }
  *(double*)recvbuf = result;
  return MPI_SUCCESS;
}

static void AwaitReads(void) {
  AwaitCount(&offers[own_rank][call_count % 2].reads.value, reads_due[call_count % 2]);
}

static void OfferBlocks(const char* blocks, size_t bytes) {
  Offer* offer = &offers[own_rank][call_count % 2];
  AwaitReads();
  if (!by_kernel && rank_count * bytes > kMostShared) PMPI_Abort(MPI_COMM_WORLD, 1);
  for (int block = 0; !by_kernel && block < rank_count; ++block) {
    if (block != own_rank) memcpy(offer->copy + block * bytes, blocks + block * bytes, bytes);
  }
  offer->address = blocks;
  reads_due[call_count % 2] += rank_count - 1;
  Publish(&offer->call, call_count);
}

static void TakeBlock(int from, void* into, size_t bytes) {
  Offer* offer = &offers[from][call_count % 2];
  AwaitCount(&offer->call, call_count);
  if (by_kernel) {
    const struct iovec own = {into, bytes};
    const struct iovec theirs = {(char*)offer->address + own_rank * bytes, bytes};
    process_vm_readv(offer->pid, &own, 1, &theirs, 1, 0);
  } else {
    memcpy(into, offer->copy + own_rank * bytes, bytes);
  }
  atomic_fetch_add_explicit(&offer->reads.value, 1,
                            memory_order_release);  // Pairs with AwaitCount.
}

// The own block is copied in halves, while each of the two signals travels.
int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
  const size_t bytes = sendcount * sizeof(double);
  const char* own_in = (const char*)sendbuf + own_rank * bytes;
  char* own_out = (char*)recvbuf + own_rank * bytes;
  ++call_count;
  OfferBlocks(sendbuf, bytes);
  memcpy(own_out, own_in, bytes / 2);
  for (int back = 1; back < rank_count; ++back) {
    const int from = (own_rank + rank_count - back) % rank_count;
    TakeBlock(from, (char*)recvbuf + from * bytes, bytes);
  }
  memcpy(own_out + bytes / 2, own_in + bytes / 2, bytes / 2);
  if (by_kernel) AwaitReads();
  return MPI_SUCCESS;
}
