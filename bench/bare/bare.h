// The least that an MPI could do on one node: a floor for the kernels that move data.
//
// Linked before libmpi, these files replace the calls that move data, for exactly the uses that the
// kernels make of them. Nothing is checked or matched, nobody sleeps, and a rank must be in the
// call for anything to happen. libmpi still starts the job, and describes its grid.
#pragma once

#include <mpi.h>
#include <stdatomic.h>
#include <stddef.h>

enum { kMostRanks = 16, kLine = 64 };

extern int own_rank;
extern int rank_count;

// Zeros that all ranks share, and that take no memory until they are used. All call it together.
void* NewShared(size_t bytes);

// Spins, or yields where ranks outnumber CPUs. Returns the count.
long AwaitCount(const atomic_long* count, long least);

static inline void Publish(atomic_long* count, long value) {
  atomic_store_explicit(count, value, memory_order_release);  // Pairs with AwaitCount.
}

void StartMeetings(void);
// The sum or the largest of one number from each rank.
double Meet(double number, MPI_Op op);
