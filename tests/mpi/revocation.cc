// Revoking a communicator ends every kind of wait on it, and agreeing and shrinking still work.
// ranks: 4
#include <array>
#include <functional>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kLarge = 200000;

MPI_Comm Duplicate(MPI_Comm parent = MPI_COMM_WORLD) {
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(parent, &comm));
  return comm;
}

bool IsRevoked(MPI_Comm comm) {
  int flag = 0;
  CHECK_OK(MPIX_Comm_is_revoked(comm, &flag));
  return flag != 0;
}

// Rank 0 revokes once the others are about to wait, in a call that it takes no part in.
void Interrupt(MPI_Comm comm, const std::function<int()>& wait) {
  CHECK(!IsRevoked(comm));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  if (RankIn(MPI_COMM_WORLD) == 0) {
    CHECK_OK(MPIX_Comm_revoke(comm));
  } else {
    CHECK_CLASS(wait(), MPIX_ERR_REVOKED);
  }
  int flags = 1;
  CHECK_OK(MPIX_Comm_agree(comm, &flags));
  CHECK(IsRevoked(comm));
}

void MessagesAndCollectivesEnd() {
  std::vector<int> data(kLarge);
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm made = MPI_COMM_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  const std::vector<std::function<int(MPI_Comm)>> waits = {
      [&](MPI_Comm comm) { return MPI_Recv(data.data(), 1, MPI_INT, 0, 0, comm, &status); },
      [&](MPI_Comm comm) { return MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status); },
      [&](MPI_Comm comm) { return MPI_Ssend(data.data(), 1, MPI_INT, 0, 0, comm); },
      [&](MPI_Comm comm) { return MPI_Send(data.data(), kLarge, MPI_INT, 0, 0, comm); },
      [&](MPI_Comm comm) {
        CHECK_OK(MPI_Precv_init(data.data(), 4, kLarge / 4, MPI_INT, 0, 0, comm, MPI_INFO_NULL,
                                &request));
        CHECK_OK(MPI_Start(&request));
        const int code = MPI_Wait(&request, &status);
        CHECK_OK(MPI_Request_free(&request));
        return code;
      },
      [&](MPI_Comm comm) { return MPI_Barrier(comm); },
      [&](MPI_Comm comm) {
        CHECK_OK(
            MPI_Iallreduce(MPI_IN_PLACE, data.data(), kLarge, MPI_INT, MPI_SUM, comm, &request));
        return MPI_Wait(&request, &status);
      },
      [&](MPI_Comm comm) { return MPI_Comm_split(comm, 0, 0, &made); },
      [&](MPI_Comm comm) { return MPI_Comm_create_group(comm, all, 0, &made); },
      [&](MPI_Comm comm) {
        MPI_Win window = MPI_WIN_NULL;
        return MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
      },
  };
  for (const auto& wait : waits) {
    MPI_Comm comm = Duplicate();
    Interrupt(comm, [&] { return wait(comm); });
    CHECK_OK(MPI_Comm_free(&comm));
  }
  MPI_Group_free(&all);
}

// After this many, the ranks of one node meet without messages.
void AMeetingEnds() {
  MPI_Comm comm = Duplicate();
  for (int i = 0; i < 20; ++i) CHECK_OK(MPI_Barrier(comm));
  Interrupt(comm, [comm] { return MPI_Barrier(comm); });
  CHECK_CLASS(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  CHECK_OK(MPI_Comm_free(&comm));
}

// `code` is that of a call that locks rank 1. On another node, a flush is what waits for the lock.
int Hold(int code, MPI_Win window) {
  MPI_Aint size = 0;
  int unit = 0;
  void* base = nullptr;
  if (code != MPI_SUCCESS) return code;
  CHECK_OK(MPI_Win_shared_query(window, 1, &size, &unit, static_cast<void*>(&base)));
  CHECK_EQ(size, 0);
  static int value = 0;
  code = MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
  return code != MPI_SUCCESS ? code : MPI_Win_flush(1, window);
}

void WindowsFollowTheirCommunicator() {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &all);
  const std::vector<std::function<int(MPI_Win)>> waits = {
      [](MPI_Win window) { return Hold(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window), window); },
      [](MPI_Win window) { return Hold(MPI_Win_lock_all(0, window), window); },
      [](MPI_Win window) { return MPI_Win_fence(0, window); },
      [all](MPI_Win window) { return MPI_Win_start(all, 0, window); },
      [all](MPI_Win window) {
        CHECK_OK(MPI_Win_post(all, 0, window));
        return MPI_Win_wait(window);
      },
  };
  for (const auto& wait : waits) {
    MPI_Comm comm = Duplicate();
    MPI_Win window = MPI_WIN_NULL;
    int* base = nullptr;
    CHECK_OK(MPI_Win_allocate(64, 4, MPI_INFO_NULL, comm, &base, &window));
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    if (RankIn(comm) == 0) CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
    Interrupt(comm, [&] { return wait(window); });
    CHECK_OK(MPI_Win_free(&window));
    CHECK_OK(MPI_Comm_free(&comm));
  }
  MPI_Group_free(&all);
}

void FilesFollowTheirCommunicator() {
  MPI_Comm comm = Duplicate();
  MPI_File file = MPI_FILE_NULL;
  CHECK_OK(MPI_File_open(comm, "revoked", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  const std::vector<int> data(kLarge, 7);
  Interrupt(comm, [&] {
    return MPI_File_write_at_all(file, 0, data.data(), kLarge, MPI_INT, MPI_STATUS_IGNORE);
  });
  MPI_Offset size = -1;
  CHECK_OK(MPI_File_get_size(file, &size));
  CHECK_EQ(size, 0);
  CHECK_CLASS(MPI_File_close(&file), MPIX_ERR_REVOKED);
  CHECK(file == MPI_FILE_NULL);
  CHECK_OK(MPI_Comm_free(&comm));
}

void LaterCallsFailAndOtherCommunicatorsWork() {
  MPI_Comm comm = Duplicate();
  MPI_Comm child = Duplicate(comm);
  int value = 1;
  CHECK_OK(MPI_Send(&value, 1, MPI_INT, RankIn(comm), 0, comm));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_OK(MPIX_Comm_revoke(comm));
  CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, RankIn(comm), 0, comm, MPI_STATUS_IGNORE),
              MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, 0, comm), MPIX_ERR_REVOKED);
  CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED);
  MPI_Comm refused = MPI_COMM_NULL;
  CHECK_CLASS(MPI_Comm_dup(comm, &refused), MPIX_ERR_REVOKED);
  CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, child));
  CHECK_EQ(value, SizeOf(child));
  CHECK_OK(MPI_Comm_free(&child));
  CHECK_OK(MPI_Comm_free(&comm));
}

void AgreementsAndShrinksOverlap() {
  MPI_Comm comm = Duplicate();
  CHECK_OK(MPIX_Comm_revoke(comm));
  std::array<MPI_Request, 3> requests{};
  std::array<int, 2> flags = {~(1 << RankIn(comm)), 6};
  MPI_Comm shrunk = MPI_COMM_NULL;
  CHECK_OK(MPIX_Comm_iagree(comm, flags.data(), requests.data()));
  CHECK_OK(MPIX_Comm_ishrink(comm, &shrunk, &requests[1]));
  CHECK_OK(MPIX_Comm_iagree(comm, &flags[1], &requests[2]));
  CHECK_OK(MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE));
  CHECK_EQ(flags[0], -(1 << SizeOf(comm)));
  CHECK_EQ(flags[1], 6);
  int comparison = MPI_UNEQUAL;
  CHECK_OK(MPI_Comm_compare(comm, shrunk, &comparison));
  CHECK_EQ(comparison, MPI_CONGRUENT);
  CHECK_OK(MPI_Barrier(shrunk));
  CHECK_CLASS(MPIX_Comm_ack_failed(shrunk, -1, &comparison), MPI_ERR_ARG);
  CHECK_OK(MPI_Comm_free(&shrunk));
  CHECK_OK(MPI_Comm_free(&comm));
}

void AnIntercommunicatorHearsTheOtherGroup() {
  const int side = RankIn(MPI_COMM_WORLD) % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Comm shrunk = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half));
  CHECK_OK(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &inter));
  Interrupt(inter, [inter] { return MPI_Barrier(inter); });
  int flags = 1 << side;
  CHECK_OK(MPIX_Comm_agree(inter, &flags));
  CHECK_EQ(flags, 2 >> side);
  CHECK_OK(MPIX_Comm_shrink(inter, &shrunk));
  int sum = 0;
  CHECK_OK(MPI_Allreduce(&side, &sum, 1, MPI_INT, MPI_SUM, shrunk));
  CHECK_EQ(sum, 2 * (1 - side));
  for (MPI_Comm* comm : {&shrunk, &inter, &half}) CHECK_OK(MPI_Comm_free(comm));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MessagesAndCollectivesEnd();
  AMeetingEnds();
  WindowsFollowTheirCommunicator();
  FilesFollowTheirCommunicator();
  LaterCallsFailAndOtherCommunicatorsWork();
  AgreementsAndShrinksOverlap();
  AnIntercommunicatorHearsTheOtherGroup();
  int flags = 1;
  CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &flags));
  if (RankIn(MPI_COMM_WORLD) == 1) CHECK_OK(MPIX_Comm_revoke(MPI_COMM_WORLD));
  CHECK_OK(MPI_Finalize());
  return 0;
}
