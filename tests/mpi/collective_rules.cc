// What collectives promise besides their results: lifetimes, overlap, progress and errors.
// ranks: 2 5
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <vector>

#include "tests/check.h"

namespace {

int rank;
int size;

int RankSum() { return size * (size - 1) / 2; }

// The last rank joins only when each of the others has seen its own barrier unfinished.
void BarrierWaitsForTheLastRank(bool persistent) {
  const int last = size - 1;
  MPI_Request barrier = MPI_REQUEST_NULL;
  if (persistent) CHECK_OK(MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, &barrier));
  for (int other = 0; rank == last && other < last; ++other) {
    CHECK_OK(MPI_Recv(nullptr, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  }
  CHECK_OK(persistent ? MPI_Start(&barrier) : MPI_Ibarrier(MPI_COMM_WORLD, &barrier));
  if (rank != last) {
    for (int attempt = 0, done = 0; attempt < 100; ++attempt) {
      CHECK_OK(MPI_Test(&barrier, &done, MPI_STATUS_IGNORE));
      CHECK(!done);
    }
    CHECK_OK(MPI_Send(nullptr, 0, MPI_INT, last, 0, MPI_COMM_WORLD));
  }
  CHECK_OK(MPI_Wait(&barrier, MPI_STATUS_IGNORE));
  if (persistent) CHECK_OK(MPI_Request_free(&barrier));
}

// All ranks read one clock, because the nodes are virtual.
void NoneLeavesABarrierBeforeAllHaveCome() {
  const auto now = [] { return std::chrono::steady_clock::now().time_since_epoch().count(); };
  for (int late = 0; late < size; ++late) {
    if (rank == late) usleep(2000);
    int64_t last_came = now();
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    const int64_t left = now();
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &last_came, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD));
    CHECK(left >= last_came);
  }
}

// More than the standard promises. The calls repeat, so that kept plans and shared memory take
// part.
void BlockingCallsMayCrossTheOthers() {
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  for (int round = 0; round < 12; ++round) {
    const bool starts_first = rank == round % size;
    int started = rank;
    int blocking = 2 * rank;
    int word = rank == 0 ? round : -1;
    MPI_Request request = MPI_REQUEST_NULL;
    const auto start = [&] {
      CHECK_OK(MPI_Iallreduce(MPI_IN_PLACE, &started, 1, MPI_INT, MPI_SUM, comm, &request));
    };
    if (starts_first) start();
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &blocking, 1, MPI_INT, MPI_SUM, comm));
    CHECK_OK(MPI_Bcast(&word, 1, MPI_INT, 0, comm));
    if (!starts_first) start();
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_EQ(started, RankSum());
    CHECK_EQ(blocking, 2 * RankSum());
    CHECK_EQ(word, round);
  }
  CHECK_OK(MPI_Comm_free(&comm));
}

template <typename Value>
void PairsKeepTheirPadding(MPI_Datatype type, int count) {
  struct Pair {
    Value value;
    int index;
  };
  std::vector<Pair> own(count);
  std::vector<Pair> best(count);
  std::vector<Pair> expected(count);
  std::memset(best.data(), 0x5a, count * sizeof(Pair));
  std::memset(expected.data(), 0x5a, count * sizeof(Pair));
  for (int i = 0; i < count; ++i) {
    own[i] = {static_cast<Value>(rank >= i % size ? 7 : rank - size), rank};
    expected[i].value = 7;
    expected[i].index = i % size;
  }
  CHECK_OK(MPI_Allreduce(own.data(), best.data(), count, type, MPI_MAXLOC, MPI_COMM_WORLD));
  CHECK(std::memcmp(static_cast<void*>(best.data()), expected.data(), count * sizeof(Pair)) == 0);
}

void ManyAreOutstandingAtOnce() {
  constexpr int kCalls = 600;
  std::vector<int> values(kCalls);
  std::vector<MPI_Request> requests(kCalls);
  for (int i = 0; i < kCalls; ++i) {
    values[i] = i + rank;
    int* value = &values[i];
    CHECK_OK(i % 3 == 0   ? MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                                           &requests[i])
             : i % 3 == 1 ? MPI_Ibcast(value, 1, MPI_INT, i % size, MPI_COMM_WORLD, &requests[i])
                          : MPI_Iscan(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD,
                                      &requests[i]));
    if (i % 100 == 0) CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  }
  for (int n = 0; n < kCalls; ++n) {
    const int i = rank % 2 == 0 ? n : kCalls - 1 - n;
    CHECK_OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    CHECK_EQ(values[i], i % 3 == 0 ? i * size + RankSum() : i % 3 == 1 ? i + i % size : i);
  }
}

void PersistentOnesStartInAnyOrder() {
  int inputs[2] = {};
  int sums[2] = {};
  MPI_Request requests[2];
  for (int i = 0; i < 2; ++i) {
    CHECK_OK(MPI_Allreduce_init(&inputs[i], &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                                MPI_INFO_NULL, &requests[i]));
  }
  for (int round = 0; round < 20; ++round) {
    inputs[0] = round;
    inputs[1] = rank - round;
    CHECK_OK(MPI_Start(&requests[rank % 2]));
    CHECK_OK(MPI_Start(&requests[1 - rank % 2]));
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    CHECK_EQ(sums[0], round * size);
    CHECK_EQ(sums[1], RankSum() - round * size);
  }
  for (MPI_Request& request : requests) CHECK_OK(MPI_Request_free(&request));
}

void AddEveryOther(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
  for (int i = 0; i < *count; ++i) static_cast<int*>(inout)[2 * i] += static_cast<int*>(in)[2 * i];
}

void HandlesMayBeFreedWhileInUse() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
  CHECK_OK(MPI_Type_commit(&type));
  CHECK_OK(MPI_Op_create(AddEveryOther, 1, &op));
  int values[4] = {rank, -1, 1, -1};
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Allreduce_init(MPI_IN_PLACE, values, 2, type, op, comm, MPI_INFO_NULL, &request));
  CHECK_OK(MPI_Op_free(&op));
  CHECK_OK(MPI_Type_free(&type));
  CHECK_OK(MPI_Comm_free(&comm));
  // It would take the freed type's memory.
  CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), &type));
  CHECK_OK(MPI_Type_commit(&type));
  CHECK_OK(MPI_Start(&request));
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(values[0] == RankSum() && values[1] == -1 && values[2] == size && values[3] == -1);
  CHECK_OK(MPI_Request_free(&request));
  CHECK_OK(MPI_Type_free(&type));
}

// No rank calls MPI until it has its whole result.
void IallreduceEndsWhileAllSleep(int count) {
  const std::vector<int> own(count, rank + 1);
  std::vector<int> sums(count, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(
      MPI_Iallreduce(own.data(), sums.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request));
  for (const volatile int& sum : sums) {
    while (sum != RankSum() + size) usleep(1000);
  }
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

void BcastOnlyReadsAtTheRoot() {
  constexpr int kBytes = 1 << 20;
  void* memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  std::memset(memory, rank + 1, kBytes);
  if (rank == 1) CHECK_EQ(mprotect(memory, kBytes, PROT_READ), 0);
  CHECK_OK(MPI_Bcast(memory, kBytes, MPI_BYTE, 1, MPI_COMM_WORLD));
  CHECK_EQ(std::count(static_cast<char*>(memory), static_cast<char*>(memory) + kBytes, 2), kBytes);
  munmap(memory, kBytes);
}

void BuffersMayBeAtBottom() {
  int values[3] = {rank, -1, 2 * rank};
  MPI_Aint addresses[2];
  CHECK_OK(MPI_Get_address(&values[0], &addresses[0]));
  CHECK_OK(MPI_Get_address(&values[2], &addresses[1]));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &type));
  CHECK_OK(MPI_Type_commit(&type));
  CHECK_OK(MPI_Bcast(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD));
  CHECK(values[0] == 1 && values[1] == -1 && values[2] == 2);
  CHECK_OK(MPI_Type_free(&type));
}

void BadArgumentsAreRefused(MPI_Comm comm) {
  std::vector<int> one(size, 1);
  std::vector<int> other(size);
  int* a = one.data();
  int* b = other.data();
  CHECK_CLASS(MPI_Bcast(a, 1, MPI_INT, size, comm), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Bcast(a, 1, MPI_INT, MPI_ROOT, comm), MPI_ERR_ROOT);
  CHECK_CLASS(MPI_Bcast(nullptr, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(a, a, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(a, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_FLOAT, MPI_BAND, comm), MPI_ERR_OP);
  CHECK_CLASS(MPI_Allreduce(a, b, 1, MPI_INT, MPI_REPLACE, comm), MPI_ERR_OP);
  CHECK_CLASS(MPI_Allgather(a + rank, 1, MPI_INT, a, 1, MPI_INT, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Alltoall(a, 1, MPI_INT, a, 1, MPI_INT, comm), MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Alltoall_c(a, INT64_MAX, MPI_BYTE, b, INT64_MAX, MPI_BYTE, comm), MPI_ERR_COUNT);
  CHECK_CLASS(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, b, 1, MPI_INT, (rank + 1) % size, comm),
              MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Reduce(MPI_IN_PLACE, b, 1, MPI_INT, MPI_SUM, (rank + 1) % size, comm),
              MPI_ERR_BUFFER);
  CHECK_CLASS(MPI_Neighbor_allgather(a, 1, MPI_INT, b, 1, MPI_INT, comm), MPI_ERR_TOPOLOGY);
  const std::vector<MPI_Datatype> nulls(size, MPI_DATATYPE_NULL);
  CHECK_CLASS(MPI_Alltoallw(MPI_IN_PLACE, nullptr, nullptr, nullptr, b, a, a, nulls.data(), comm),
              MPI_ERR_TYPE);
  const std::vector<int> negative(size, -1);
  CHECK_CLASS(MPI_Reduce_scatter(a, b, negative.data(), MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT);

  // A refused call takes no part, so the root alone can try again.
  if (rank == 0) CHECK_CLASS(MPI_Reduce(a, nullptr, 1, MPI_INT, MPI_SUM, 0, comm), MPI_ERR_BUFFER);
  CHECK_OK(MPI_Reduce(a, b, 1, MPI_INT, MPI_SUM, 0, comm));
  CHECK_EQ(b[0], rank == 0 ? size : 0);
}

void CountsThatDisagreeAreReported(MPI_Comm comm) {
  const int own[2] = {rank, rank};
  std::vector<int> all(2 * size, -1);
  CHECK_CLASS(MPI_Gather(own, 2, MPI_INT, all.data(), 1, MPI_INT, 0, comm),
              rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  CHECK_EQ(std::count(all.begin() + size, all.end(), -1), size);

  // A reduction that lacks part of an operand has no result.
  const int code = MPI_Reduce(own, all.data(), rank == 0 ? 2 : 1, MPI_INT, MPI_SUM, 0, comm);
  CHECK_CLASS(code, rank == 0 ? MPI_ERR_COUNT : MPI_SUCCESS);
  CHECK_OK(MPI_Barrier(comm));
}

void IntercommunicatorsRefuseWhatTheyLack() {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half));
  CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter));
  CHECK_OK(MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN));
  int value = 0;
  CHECK_CLASS(MPI_Scan(&rank, &value, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER);
  CHECK_OK(MPI_Barrier(inter));
  CHECK_OK(MPI_Comm_free(&inter));
  CHECK_OK(MPI_Comm_free(&half));
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);

  BarrierWaitsForTheLastRank(false);
  BarrierWaitsForTheLastRank(true);
  NoneLeavesABarrierBeforeAllHaveCome();
  for (const int count : {1, 7, 30'000}) {
    PairsKeepTheirPadding<double>(MPI_DOUBLE_INT, count);
    PairsKeepTheirPadding<short>(MPI_SHORT_INT, count);
  }
  for (const int count : {1, 5000, 2 << 20}) IallreduceEndsWhileAllSleep(count);
  ManyAreOutstandingAtOnce();
  PersistentOnesStartInAnyOrder();
  BlockingCallsMayCrossTheOthers();
  HandlesMayBeFreedWhileInUse();
  BcastOnlyReadsAtTheRoot();
  BuffersMayBeAtBottom();

  MPI_Comm forgiving = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &forgiving));
  CHECK_OK(MPI_Comm_set_errhandler(forgiving, MPI_ERRORS_RETURN));
  BadArgumentsAreRefused(forgiving);
  CountsThatDisagreeAreReported(forgiving);
  CHECK_OK(MPI_Comm_free(&forgiving));
  IntercommunicatorsRefuseWhatTheyLack();
  CHECK_OK(MPI_Finalize());
}
