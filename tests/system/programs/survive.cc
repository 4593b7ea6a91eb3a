// What calls give when ranks fail. In each scene the last of the living ranks is killed, and the
// others check what they get and shrink. Those that reach the end print "survived".
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kLarge = 200000;

struct Scene {
  // The victim goes no further.
  void Kill() const {
    if (is_victim) raise(SIGKILL);
  }
  // The others learn of it too.
  void KillAndNotice() const {
    Kill();
    CHECK_CLASS(MPI_Probe(victim, 99, comm, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  }
  void Synchronize() const {
    int flags = 0;
    MPIX_Comm_agree(comm, &flags);
  }

  MPI_Comm comm;
  int rank = RankIn(comm);
  int victim = SizeOf(comm) - 1;
  bool is_victim = rank == victim;
};

int SizeAndFree(MPI_Group group) {
  int size = 0;
  CHECK_OK(MPI_Group_size(group, &size));
  CHECK_OK(MPI_Group_free(&group));
  return size;
}

void Messages(const Scene& scene) {
  const auto& [comm, rank, victim, is_victim] = scene;
  std::vector<int> large(kLarge);
  std::array<MPI_Request, 3> requests{};
  std::array<MPI_Status, 3> statuses{};
  int value = 0;
  if (!is_victim) {
    CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, rank, 5, comm, requests.data()));
    CHECK_OK(MPI_Isend(large.data(), kLarge, MPI_INT, victim, 0, comm, &requests[1]));
    CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, victim, 1, comm, &requests[2]));
  }
  CHECK_OK(MPI_Barrier(comm));
  for (int i = 0; is_victim && i < 100 * victim; ++i) {
    CHECK_OK(MPI_Send(&i, 1, MPI_INT, i % victim, 0, comm));
  }
  scene.Kill();
  CHECK_CLASS(MPI_Waitall(3, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
  CHECK_EQ(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
  CHECK_OK(MPI_Send(&rank, 1, MPI_INT, rank, 5, comm));
  for (int i = 1; i < 3; ++i) {
    const int code = statuses[i].MPI_ERROR;
    CHECK_CLASS(code == MPI_ERR_PENDING ? MPI_Wait(&requests[i], MPI_STATUS_IGNORE) : code,
                MPIX_ERR_PROC_FAILED);
  }
  CHECK_OK(MPI_Wait(requests.data(), MPI_STATUS_IGNORE));
  // All that it had sent arrives.
  for (int i = rank; i < 100 * victim; i += victim) {
    CHECK_OK(MPI_Recv(&value, 1, MPI_INT, victim, 0, comm, MPI_STATUS_IGNORE));
    CHECK_EQ(value, i);
  }
  CHECK_CLASS(MPI_Recv(&value, 1, MPI_INT, victim, 0, comm, MPI_STATUS_IGNORE),
              MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, victim, 0, comm), MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Iprobe(victim, 0, comm, &value, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

void WildcardsAndAcknowledgement(const Scene& scene) {
  MPI_Comm comm = scene.comm;
  int value = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request));
  scene.Kill();
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
  CHECK(request != MPI_REQUEST_NULL);
  CHECK_CLASS(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE),
              MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Probe(MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_OK(MPI_Send(nullptr, 0, MPI_INT, scene.rank, 1, comm));
  CHECK_OK(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE));

  CHECK_OK(MPIX_Comm_get_failed(comm, &group));
  MPI_Group all = MPI_GROUP_NULL;
  const int first = 0;
  int failed = -1;
  CHECK_OK(MPI_Comm_group(comm, &all));
  CHECK_OK(MPI_Group_translate_ranks(group, 1, &first, all, &failed));
  CHECK_EQ(failed, scene.victim);
  CHECK_EQ(SizeAndFree(all), scene.victim + 1);
  CHECK_EQ(SizeAndFree(group), 1);
  CHECK_OK(MPIX_Comm_failure_get_acked(comm, &group));
  CHECK_EQ(SizeAndFree(group), 0);

  // One rank that has not acknowledged is an error for all.
  if (scene.rank != 0) CHECK_OK(MPIX_Comm_failure_ack(comm));
  int flags = scene.rank == 1 ? 5 : 7;
  CHECK_CLASS(MPIX_Comm_agree(comm, &flags), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(flags, 5);
  int acknowledged = 0;
  CHECK_OK(MPIX_Comm_ack_failed(comm, 10, &acknowledged));
  CHECK_EQ(acknowledged, 1);
  CHECK_OK(MPIX_Comm_failure_get_acked(comm, &group));
  CHECK_EQ(SizeAndFree(group), 1);
  CHECK_OK(MPIX_Comm_agree(comm, &flags));

  CHECK_OK(MPI_Send(&scene.rank, 1, MPI_INT, (scene.rank + 1) % scene.victim, 0, comm));
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQ((value + 1) % scene.victim, scene.rank);
}

// Nobody revokes, and rank 0 stays away, so that some depend on the victim only through it.
void Collectives(const Scene& scene) {
  MPI_Comm meeting = MPI_COMM_NULL;
  MPI_Comm later = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(scene.comm, &meeting));
  for (int i = 0; i < 20; ++i) CHECK_OK(MPI_Barrier(meeting));
  scene.Kill();
  std::vector<int> large(kLarge);
  if (scene.rank != 0) {
    CHECK_CLASS(MPI_Barrier(meeting), MPIX_ERR_PROC_FAILED);
    CHECK_CLASS(MPI_Bcast(large.data(), kLarge, MPI_INT, 0, scene.comm), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Comm_dup(scene.comm, &later));
    CHECK_CLASS(MPI_Bcast(large.data(), 1, MPI_INT, 0, later), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Comm_free(&later));
  }
  CHECK_OK(MPI_Comm_free(&meeting));
}

// The victim holds rank 0's lock alone, and a share of rank 1's.
void Windows(const Scene& scene) {
  const int victim = scene.victim;
  MPI_Win window = MPI_WIN_NULL;
  int* base = nullptr;
  int value = 0;
  CHECK_OK(MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, scene.comm, &base, &window));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  *base = 40 + scene.rank;
  CHECK_OK(MPI_Win_lock(scene.is_victim ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED,
                        scene.is_victim ? 0 : victim, 0, window));
  if (scene.is_victim) CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
  CHECK_OK(MPI_Barrier(scene.comm));
  scene.Kill();
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), MPIX_ERR_PROC_FAILED);
  scene.KillAndNotice();
  CHECK_OK(MPI_Get(&value, 1, MPI_INT, victim, 0, 1, MPI_INT, window));
  CHECK_CLASS(MPI_Win_flush(victim, window), MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Win_unlock(victim, window), MPIX_ERR_PROC_FAILED);
  CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, victim, 0, window), MPIX_ERR_PROC_FAILED);
  CHECK_OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
  CHECK_OK(MPI_Get(&value, 1, MPI_INT, 1, 0, 1, MPI_INT, window));
  CHECK_OK(MPI_Win_unlock(1, window));
  CHECK_EQ(value, 41);
  CHECK_CLASS(MPI_Win_lock_all(0, window), MPIX_ERR_PROC_FAILED);
  scene.Synchronize();
  CHECK_CLASS(MPI_Win_fence(0, window), MPIX_ERR_PROC_FAILED);
  CHECK_OK(MPI_Win_free(&window));
}

void Files(const Scene& scene) {
  MPI_File file = MPI_FILE_NULL;
  CHECK_OK(
      MPI_File_open(scene.comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  CHECK_OK(MPI_Barrier(scene.comm));
  scene.Kill();
  const std::vector<int> written(kLarge, scene.rank);
  std::vector<int> read(kLarge, -1);
  const MPI_Offset offset = MPI_Offset{scene.rank} * kLarge * 4;
  MPI_Status status;
  CHECK_CLASS(MPI_File_write_at_all(file, offset, written.data(), kLarge, MPI_INT, &status),
              MPIX_ERR_PROC_FAILED);
  CHECK_OK(MPI_File_write_at(file, offset, written.data(), kLarge, MPI_INT, &status));
  CHECK_OK(MPI_File_read_at(file, offset, read.data(), kLarge, MPI_INT, &status));
  CHECK(read == written);
  CHECK_CLASS(MPI_File_close(&file), MPIX_ERR_PROC_FAILED);
  CHECK(file == MPI_FILE_NULL);
}

// The victim has cast its ballot, and rank 0 casts its own only when it knows of the failure.
void DeathInAnAgreement(const Scene& scene) {
  if (scene.rank == 0) scene.KillAndNotice();
  int flags = scene.is_victim ? 3 : 7;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPIX_Comm_iagree(scene.comm, &flags, &request));
  scene.Kill();
  CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_EQ(flags, 3);
}

void Abort(const Scene& scene) {
  if (scene.is_victim) MPI_Abort(MPI_COMM_SELF, 3);
  scene.KillAndNotice();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  for (const auto play : {Collectives, Messages, WildcardsAndAcknowledgement, Windows, Files,
                          DeathInAnAgreement, Abort}) {
    const Scene scene{comm};
    play(scene);
    MPI_Comm old = comm;
    CHECK_OK(MPIX_Comm_shrink(old, &comm));
    CHECK_OK(MPI_Comm_free(&old));
    CHECK_EQ(RankIn(comm), scene.rank);
    int count = 1;
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(count, scene.victim);
    CHECK_OK(MPIX_Comm_agree(comm, &count));
  }
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Finalize());
  puts("survived");
  return 0;
}
