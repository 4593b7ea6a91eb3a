// ranks: 3
// Threads that call at once, and wake each other from blocking calls.
#include <array>
#include <chrono>
#include <thread>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kThreads = 4;

void Circulate(MPI_Comm own, int thread) {
  const int rank = RankIn(own);
  const int ranks = SizeOf(own);
  const int before = (rank + ranks - 1) % ranks;
  uint64_t seed = thread;
  for (int round = 0; round < 150; ++round) {
    const int count = static_cast<int>(RandomBelow(&seed, round % 10 == 0 ? 100000 : 100));
    const std::vector<int> sent(count, rank + round);
    std::vector<int> received(count);
    CHECK_OK(MPI_Sendrecv(sent.data(), count, MPI_INT, (rank + 1) % ranks, thread, received.data(),
                          count, MPI_INT, before, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(received == std::vector<int>(count, before + round));
    int sum = thread;
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, own));
    CHECK_EQ(sum, thread * ranks);
  }
}

// The pause lets the waiter fall asleep; the result is the same if it has not.
template <typename Release>
MPI_Status WaitWhileAnotherThread(MPI_Request request, Release release) {
  const std::jthread other([request, release] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    release(request);
  });
  MPI_Status status;
  CHECK_OK(MPI_Wait(&request, &status));
  return status;
}

void WakeAWaiter() {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
  WaitWhileAnotherThread(request, [](MPI_Request) {
    CHECK_OK(MPI_Ssend(&kThreads, 1, MPI_INT, 0, 0, MPI_COMM_SELF));
  });
  CHECK_EQ(value, kThreads);

  CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
  const MPI_Status status =
      WaitWhileAnotherThread(request, [](MPI_Request copy) { CHECK_OK(MPI_Cancel(&copy)); });
  CHECK(MPI_Test_cancelled(&status, &value) == MPI_SUCCESS && value == 1);

  CHECK_OK(MPI_Grequest_start([](void*, MPI_Status* out) { return MPI_Status_set_tag(out, 9); },
                              [](void*) { return MPI_SUCCESS; },
                              [](void*, int) { return MPI_SUCCESS; }, nullptr, &request));
  const auto complete = [](MPI_Request copy) { CHECK_OK(MPI_Grequest_complete(copy)); };
  CHECK_EQ(WaitWhileAnotherThread(request, complete).MPI_TAG, 9);
}

}  // namespace

int main() {
  int provided = 0;
  CHECK_OK(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided));
  CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
  std::array<MPI_Comm, kThreads> comms{};
  for (MPI_Comm& comm : comms) CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  {
    std::array<std::jthread, kThreads> threads;
    for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(Circulate, comms[i], i);
  }
  WakeAWaiter();
  for (MPI_Comm& comm : comms) CHECK_OK(MPI_Comm_free(&comm));
  return MPI_Finalize();
}
