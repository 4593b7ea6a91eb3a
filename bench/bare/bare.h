// The least that an MPI could do for the applications and the exchanges: a floor for them.
//
// Linked before libmpi, these files replace the calls that move data, for exactly the uses that the
// kernels make of them. Nothing is checked or matched, nobody sleeps, and a rank must be in the
// call for anything to happen. libmpi still starts the job, and describes its grid.
#pragma once

#include <mpi.h>
#include <stdatomic.h>
#include <stddef.h>

enum { kMostRanks = 8, kLine = 64 };

typedef struct {
  _Alignas(kLine) atomic_long value;
} Counter;

extern int own_rank;
extern int rank_count;

// Zeros that all ranks share. All call it together.
void* NewShared(size_t bytes);

// Spins, or yields where ranks outnumber CPUs.
void AwaitCount(const atomic_long* count, long least);

static inline void Publish(atomic_long* count, long value) {
  atomic_store_explicit(count, value, memory_order_release);  // Pairs with AwaitCount.
}

void StartMessages(void);
void StartCollectives(void);
