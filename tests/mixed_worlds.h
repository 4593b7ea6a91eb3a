// What must work on an intercommunicator between worlds or jobs, and on its merged form.
#pragma once

#include <unistd.h>

#include <numeric>
#include <string>
#include <vector>

#include "tests/check.h"

// Small, eager across nodes only, and streamed.
inline void CheckMessagesAcross(MPI_Comm inter) {
  int peers = 0;
  CHECK_OK(MPI_Comm_remote_size(inter, &peers));
  for (const int count : {1, 10'000, 300'000}) {
    std::vector<int> own(count);
    std::iota(own.begin(), own.end(), RankIn(inter));
    std::vector<MPI_Request> sends(peers);
    for (int peer = 0; peer < peers; ++peer) {
      CHECK_OK(MPI_Isend(own.data(), count, MPI_INT, peer, count % 1000, inter, &sends[peer]));
    }
    for (int peer = 0; peer < peers; ++peer) {
      std::vector<int> got(count, -1);
      CHECK_OK(MPI_Recv(got.data(), count, MPI_INT, peer, count % 1000, inter, MPI_STATUS_IGNORE));
      for (int at = 0; at < count; ++at) CHECK_EQ(got[at], peer + at);
    }
    CHECK_OK(MPI_Waitall(peers, sends.data(), MPI_STATUSES_IGNORE));
  }
}

// Often enough for those on one node to meet in shared memory.
inline void CheckCollectivesOn(MPI_Comm all) {
  const int size = SizeOf(all);
  for (int round = 0; round < 12; ++round) {
    std::vector<int> sums(round == 11 ? 50'000 : 2, RankIn(all) + round);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_INT, MPI_SUM, all));
    CHECK_EQ(sums.back(), size * (size - 1) / 2 + size * round);
  }
  std::vector<int> sent(size, RankIn(all));
  std::vector<int> got(size);
  CHECK_OK(MPI_Alltoall(sent.data(), 1, MPI_INT, got.data(), 1, MPI_INT, all));
  for (int rank = 0; rank < size; ++rank) CHECK_EQ(got[rank], rank);
}

inline void CheckWindowsOn(MPI_Comm all) {
  int* counter = nullptr;
  MPI_Win win;
  CHECK_OK(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, all, &counter, &win));
  *counter = 0;
  CHECK_OK(MPI_Barrier(all));
  const int addend = RankIn(all) + 1;
  for (int target = 0; target < SizeOf(all); ++target) {
    CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win));
    CHECK_OK(MPI_Accumulate(&addend, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win));
    CHECK_OK(MPI_Win_unlock(target, win));
  }
  CHECK_OK(MPI_Barrier(all));
  CHECK_OK(MPI_Win_fence(0, win));
  CHECK_EQ(*counter, SizeOf(all) * (SizeOf(all) + 1) / 2);
  CHECK_OK(MPI_Win_free(&win));
}

// Returns how many processes this one shares memory with.
inline int CheckSharedMemoryOn(MPI_Comm all) {
  MPI_Comm near;
  CHECK_OK(MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &near));
  const int size = SizeOf(near);
  int* own = nullptr;
  MPI_Win win;
  CHECK_OK(MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, near, &own, &win));
  *own = 7 * RankIn(near);
  CHECK_OK(MPI_Win_fence(0, win));
  for (int rank = 0; rank < size; ++rank) CHECK_EQ(own[rank - RankIn(near)], 7 * rank);
  CHECK_OK(MPI_Win_free(&win));
  CHECK_OK(MPI_Comm_free(&near));
  return size;
}

// It is made in the current folder, which all must have in common.
inline void CheckFileOn(MPI_Comm all) {
  int maker = getpid();
  CHECK_OK(MPI_Bcast(&maker, 1, MPI_INT, 0, all));
  MPI_File file;
  CHECK_OK(MPI_File_open(all, ("mixed" + std::to_string(maker)).c_str(),
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file));
  const int own = 100 + RankIn(all);
  CHECK_OK(MPI_File_write_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Barrier(all));
  std::vector<int> read(SizeOf(all));
  CHECK_OK(MPI_File_read_at_all(file, 0, read.data(), read.size(), MPI_INT, MPI_STATUS_IGNORE));
  for (int rank = 0; rank < SizeOf(all); ++rank) CHECK_EQ(read[rank], 100 + rank);
  MPI_Offset place = 0;
  CHECK_OK(MPI_File_get_position_shared(file, &place));
  CHECK_EQ(place, sizeof(int) * SizeOf(all));
  CHECK_OK(MPI_File_close(&file));
}

// Returns how many processes of both groups this one shares memory with.
inline int CheckMixedWorlds(MPI_Comm inter) {
  CheckMessagesAcross(inter);
  MPI_Comm all;
  CHECK_OK(MPI_Intercomm_merge(inter, 0, &all));
  CheckCollectivesOn(all);
  CheckWindowsOn(all);
  CheckFileOn(all);
  const int near = CheckSharedMemoryOn(all);
  CHECK_OK(MPI_Comm_free(&all));
  return near;
}
