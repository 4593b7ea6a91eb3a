// ranks: 2
// Each rank sends more short messages than its credit covers before it receives any. The standard
// calls that unsafe, but programs do it, and it works on MPICH and Open MPI.
#include <cstdint>
#include <vector>

#include "tests/check.h"

namespace {

enum class Style : uint8_t { kBlocking, kWaitall, kTestall };

constexpr int kLastTag = 7;

void SendAll(Style style, int peer, const std::vector<int>& data, int length) {
  const int count = static_cast<int>(data.size()) / length;
  std::vector<MPI_Request> requests;
  for (int i = 0; i < count; ++i) {
    const int* message = &data[static_cast<size_t>(i) * length];
    if (style == Style::kWaitall || style == Style::kTestall) {
      CHECK_OK(MPI_Isend(message, length, MPI_INT, peer, i % kLastTag, MPI_COMM_WORLD,
                         &requests.emplace_back()));
    } else {
      CHECK_OK(MPI_Send(message, length, MPI_INT, peer, i % kLastTag, MPI_COMM_WORLD));
    }
  }
  for (MPI_Request& request : requests) {
    for (int done = 0; style == Style::kTestall && done == 0;) {
      CHECK_OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

std::vector<int> DataOf(int rank, int count, int length) {
  std::vector<int> data(static_cast<size_t>(count) * length);
  for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<int>(2 * i) + rank;
  return data;
}

void ReceiveAll(int peer, int count, int length) {
  std::vector<int> got(static_cast<size_t>(count) * length);
  for (int i = 0; i < count; ++i) {
    MPI_Status status;
    CHECK_OK(MPI_Recv(&got[static_cast<size_t>(i) * length], length, MPI_INT, peer, MPI_ANY_TAG,
                      MPI_COMM_WORLD, &status));
    CHECK_EQ(status.MPI_TAG, i % kLastTag);
  }
  CHECK(got == DataOf(peer, count, length));
}

void BothSendFirst(Style style, int count, int length) {
  const int rank = RankIn(MPI_COMM_WORLD);
  SendAll(style, 1 - rank, DataOf(rank, count, length), length);
  ReceiveAll(1 - rank, count, length);
}

void ReceiverProbesForTheLast(int count, int length) {
  if (RankIn(MPI_COMM_WORLD) == 0) {
    SendAll(Style::kBlocking, 1, DataOf(0, count, length), length);
    CHECK_OK(MPI_Send(nullptr, 0, MPI_INT, 1, kLastTag, MPI_COMM_WORLD));
    return;
  }
  for (int found = 0; found == 0;) {
    CHECK_OK(MPI_Iprobe(0, kLastTag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
  }
  CHECK_OK(MPI_Recv(nullptr, 0, MPI_INT, 0, kLastTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  ReceiveAll(0, count, length);
}

void RootBroadcastsAhead(int count, int length) {
  const bool is_root = RankIn(MPI_COMM_WORLD) == 0;
  const std::vector<int> sent = DataOf(0, count, length);
  std::vector<int> data = is_root ? sent : std::vector<int>(sent.size());
  if (!is_root) CHECK_OK(MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  for (size_t at = 0; at < data.size(); at += length) {
    CHECK_OK(MPI_Bcast(&data[at], length, MPI_INT, 0, MPI_COMM_WORLD));
  }
  if (is_root) CHECK_OK(MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD));
  CHECK(data == sent);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  BothSendFirst(Style::kBlocking, 200'000, 1);
  for (const Style style : {Style::kBlocking, Style::kWaitall, Style::kTestall}) {
    BothSendFirst(style, 3000, 1000);
  }
  ReceiverProbesForTheLast(3000, 1000);
  RootBroadcastsAhead(6000, 500);
  // More than the limit in all, so what was given must have come back.
  for (int round = 0; round < 6; ++round) BothSendFirst(Style::kBlocking, 4000, 4000);
  CHECK_OK(MPI_Finalize());
}
