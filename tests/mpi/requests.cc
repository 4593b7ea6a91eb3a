// ranks: 2
// Completing, probing, cancelling and freeing; generalized requests; statuses.
#include <array>
#include <vector>

#include "tests/check.h"

namespace {

constexpr MPI_Comm kWorld = MPI_COMM_WORLD;
int rank;
int other;

bool WasCancelled(const MPI_Status& status) {
  int cancelled = -1;
  CHECK_OK(MPI_Test_cancelled(&status, &cancelled));
  return cancelled != 0;
}

void SendToSelf(int tag) { CHECK_OK(MPI_Ssend(&tag, 1, MPI_INT, rank, tag, kWorld)); }

void TheWaitFamilyFindsWhatIsComplete() {
  std::array<int, 4> values{};
  std::array<MPI_Request, 4> requests{};
  std::array<MPI_Status, 4> statuses{};
  std::array<int, 4> indices{};
  for (int i = 0; i < 4; ++i)
    CHECK_OK(MPI_Irecv(&values[i], 1, MPI_INT, rank, i, kWorld, &requests[i]));
  int flag = -1;
  int index = -1;
  int count = -1;
  CHECK_OK(MPI_Testany(4, requests.data(), &index, &flag, statuses.data()));
  CHECK(flag == 0 && index == MPI_UNDEFINED);
  CHECK_OK(MPI_Testsome(4, requests.data(), &count, indices.data(), statuses.data()));
  CHECK_EQ(count, 0);

  SendToSelf(2);
  for (flag = 0; flag == 0;) CHECK_OK(MPI_Request_get_status(requests[2], &flag, statuses.data()));
  CHECK_OK(MPI_Request_get_status_any(4, requests.data(), &index, &flag, statuses.data()));
  CHECK(flag == 1 && index == 2 && statuses[0].MPI_TAG == 2);
  CHECK_OK(
      MPI_Request_get_status_some(4, requests.data(), &count, indices.data(), statuses.data()));
  CHECK(count == 1 && indices[0] == 2);
  CHECK_OK(MPI_Request_get_status_all(4, requests.data(), &flag, statuses.data()));
  CHECK_EQ(flag, 0);
  CHECK_OK(MPI_Testall(4, requests.data(), &flag, statuses.data()));
  CHECK(flag == 0 && requests[2] != MPI_REQUEST_NULL);
  CHECK_OK(MPI_Waitany(4, requests.data(), &index, statuses.data()));
  CHECK(index == 2 && values[2] == 2 && requests[2] == MPI_REQUEST_NULL);

  SendToSelf(3);
  CHECK_OK(MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data()));
  CHECK(count == 1 && indices[0] == 3 && statuses[0].MPI_TAG == 3);
  SendToSelf(1);
  for (flag = 0; flag == 0;) CHECK_OK(MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE));
  SendToSelf(0);
  for (flag = 0; flag == 0;) CHECK_OK(MPI_Testall(4, requests.data(), &flag, statuses.data()));
  CHECK(statuses[0].MPI_SOURCE == rank && statuses[1].MPI_SOURCE == MPI_ANY_SOURCE);

  CHECK_OK(MPI_Waitsome(4, requests.data(), &count, indices.data(), statuses.data()));
  CHECK_EQ(count, MPI_UNDEFINED);
  CHECK_OK(MPI_Testany(4, requests.data(), &index, &flag, statuses.data()));
  CHECK(flag == 1 && index == MPI_UNDEFINED);
}

void AFailureIsReportedInItsStatus() {
  std::array<int, 2> values{};
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  CHECK_OK(MPI_Irecv(values.data(), 1, MPI_INT, rank, 0, kWorld, requests.data()));
  CHECK_OK(MPI_Irecv(&values[1], 0, MPI_INT, rank, 1, kWorld, &requests[1]));
  SendToSelf(0);
  SendToSelf(1);
  CHECK_CLASS(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
  CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);

  int index = -1;
  CHECK_OK(MPI_Irecv(&values[1], 0, MPI_INT, rank, 1, kWorld, &requests[1]));
  SendToSelf(1);
  CHECK_CLASS(MPI_Waitany(2, requests.data(), &index, statuses.data()), MPI_ERR_TRUNCATE);
  CHECK(index == 1 && requests[1] == MPI_REQUEST_NULL);
}

void ProbesSeeWithoutTakingAndMatchedProbesTake() {
  int flag = -1;
  int value = -1;
  MPI_Status status;
  MPI_Message message = MPI_MESSAGE_NULL;
  CHECK_OK(MPI_Iprobe(other, 20, kWorld, &flag, &status));
  CHECK_EQ(flag, 0);
  CHECK_OK(MPI_Barrier(kWorld));
  for (const int tag : {20, 21}) CHECK_OK(MPI_Send(&tag, 1, MPI_INT, other, tag, kWorld));
  CHECK_OK(MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, kWorld, &status));
  CHECK(status.MPI_SOURCE == other && status.MPI_TAG == 20);
  CHECK_OK(MPI_Improbe(other, MPI_ANY_TAG, kWorld, &flag, &message, &status));
  CHECK(flag == 1 && status.MPI_TAG == 20);
  CHECK_OK(MPI_Recv(&value, 1, MPI_INT, other, MPI_ANY_TAG, kWorld, &status));
  CHECK_EQ(value, 21);
  CHECK_OK(MPI_Mrecv(&value, 1, MPI_INT, &message, &status));
  CHECK(value == 20 && status.MPI_SOURCE == other && status.MPI_TAG == 20);
  CHECK_OK(MPI_Barrier(kWorld));
}

void CancellingWithdrawsWhatIsUnmatched() {
  std::vector<int> data(100000);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  CHECK_OK(MPI_Irecv(data.data(), 1, MPI_INT, MPI_ANY_SOURCE, 29, kWorld, &request));
  CHECK_OK(MPI_Cancel(&request));
  CHECK_OK(MPI_Wait(&request, &status));
  CHECK(WasCancelled(status));
  for (const int count : {1, 100000}) {
    CHECK_OK(MPI_Issend(data.data(), count, MPI_INT, other, 30, kWorld, &request));
    CHECK_OK(MPI_Cancel(&request));
    CHECK_OK(MPI_Wait(&request, &status));
    CHECK(WasCancelled(status));
  }
  CHECK_OK(MPI_Barrier(kWorld));
  int found = -1;
  CHECK_OK(MPI_Iprobe(other, 30, kWorld, &found, &status));
  CHECK_EQ(found, 0);

  CHECK_OK(MPI_Irecv(data.data(), 1, MPI_INT, rank, 31, kWorld, &request));
  SendToSelf(31);
  CHECK_OK(MPI_Cancel(&request));
  CHECK_OK(MPI_Wait(&request, &status));
  CHECK(!WasCancelled(status) && data[0] == 31);
}

void ThousandsOfReceivesMatchInAnyOrder() {
  constexpr int kCount = 5000;
  std::vector<int> values(kCount);
  std::vector<MPI_Request> requests(kCount);
  for (int tag = 0; tag < kCount; ++tag) {
    CHECK_OK(MPI_Irecv(&values[tag], 1, MPI_INT, other, tag, kWorld, &requests[tag]));
  }
  for (int tag = kCount; tag-- > 0;) CHECK_OK(MPI_Send(&tag, 1, MPI_INT, other, tag, kWorld));
  CHECK_OK(MPI_Waitall(kCount, requests.data(), MPI_STATUSES_IGNORE));
  for (int tag = 0; tag < kCount; ++tag) CHECK_EQ(values[tag], tag);
}

struct Calls {
  int frees = 0;
  int cancels = 0;
};

int Query(void* state, MPI_Status* status) {
  CHECK_OK(MPI_Status_set_source(status, 5));
  CHECK_OK(MPI_Status_set_tag(status, 6));
  CHECK_OK(MPI_Status_set_elements(status, MPI_INT, 7));
  return MPI_Status_set_cancelled(status, static_cast<Calls*>(state)->cancels);
}
int Free(void* state) {
  return static_cast<Calls*>(state)->frees++ == 0 ? MPI_SUCCESS : MPI_ERR_IO;
}
int Cancel(void* state, int complete) {
  static_cast<Calls*>(state)->cancels += 1 - complete;
  return MPI_SUCCESS;
}

void GeneralizedRequestsCallBack() {
  Calls calls;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  int value = -1;
  CHECK_OK(MPI_Grequest_start(Query, Free, Cancel, &calls, &request));
  CHECK_OK(MPI_Test(&request, &value, &status));
  CHECK_EQ(value, 0);
  CHECK_OK(MPI_Cancel(&request));
  CHECK_OK(MPI_Grequest_complete(request));
  CHECK_OK(MPI_Wait(&request, &status));
  CHECK(calls.frees == 1 && WasCancelled(status));
  CHECK(MPI_Status_get_source(&status, &value) == MPI_SUCCESS && value == 5);
  CHECK(MPI_Status_get_tag(&status, &value) == MPI_SUCCESS && value == 6);
  CHECK(MPI_Get_count(&status, MPI_INT, &value) == MPI_SUCCESS && value == 7);
  CHECK_OK(MPI_Status_set_error(&status, MPI_ERR_TAG));
  CHECK(MPI_Status_get_error(&status, &value) == MPI_SUCCESS && value == MPI_ERR_TAG);

  CHECK_OK(MPI_Grequest_start(Query, Free, Cancel, &calls, &request));
  const MPI_Request copy = request;
  CHECK_OK(MPI_Request_free(&request));
  CHECK_EQ(calls.frees, 1);
  CHECK_CLASS(MPI_Grequest_complete(copy), MPI_ERR_IO);
  CHECK_EQ(calls.frees, 2);
}

// The standard allows more tests, but programs that free the buffer after one exist.
void OneTestCompletesAReceiveFromSelf() {
  for (int round = 0; round < 100; ++round) {
    int value = -1;
    int done = 0;
    std::array<MPI_Request, 2> requests{};
    CHECK_OK(MPI_Issend(&round, 1, MPI_INT, 0, 0, MPI_COMM_SELF, requests.data()));
    CHECK_OK(MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]));
    CHECK_OK(MPI_Testall(2, requests.data(), &done, MPI_STATUSES_IGNORE));
    CHECK(done);
    CHECK_EQ(value, round);
  }
}

void OneCallFindsAllReceivesFromSelf() {
  for (int round = 0; round < 3000; ++round) {
    std::array<int, 2> values{};
    std::array<int, 2> indices{};
    std::array<MPI_Request, 2> requests{};
    for (const int tag : {0, 1})
      CHECK_OK(MPI_Irecv(&values[tag], 1, MPI_INT, rank, tag, kWorld, &requests[tag]));
    for (const int tag : {0, 1}) SendToSelf(tag);
    int count = -1;
    const auto complete_some = round % 2 == 0 ? MPI_Testsome : MPI_Waitsome;
    CHECK_OK(complete_some(2, requests.data(), &count, indices.data(), MPI_STATUSES_IGNORE));
    CHECK_EQ(count, 2);
  }
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  CHECK_OK(MPI_Comm_set_errhandler(kWorld, MPI_ERRORS_RETURN));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  rank = RankIn(kWorld);
  other = 1 - rank;
  TheWaitFamilyFindsWhatIsComplete();
  AFailureIsReportedInItsStatus();
  ProbesSeeWithoutTakingAndMatchedProbesTake();
  CancellingWithdrawsWhatIsUnmatched();
  ThousandsOfReceivesMatchInAnyOrder();
  GeneralizedRequestsCallBack();
  OneTestCompletesAReceiveFromSelf();
  OneCallFindsAllReceivesFromSelf();

  // Freed requests: the send is finished by MPI_Finalize, and the receive does not hold that up.
  std::vector<int> data(1 << 20, rank);
  int unused = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Irecv(&unused, 1, MPI_INT, other, 41, kWorld, &request));
  CHECK_OK(MPI_Request_free(&request));
  if (rank == 0) {
    CHECK_OK(MPI_Isend(data.data(), 1 << 20, MPI_INT, 1, 40, kWorld, &request));
    CHECK_OK(MPI_Request_free(&request));
  } else {
    CHECK_OK(MPI_Recv(data.data(), 1 << 20, MPI_INT, 0, 40, kWorld, MPI_STATUS_IGNORE));
    CHECK(data == std::vector<int>(1 << 20, 0));
  }
  return MPI_Finalize();
}
