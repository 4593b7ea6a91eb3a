// ranks: 2
// Every way to send and to receive a message, at sizes on both sides of each protocol's limit.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <string_view>
#include <vector>

#include "tests/check.h"

namespace {

constexpr MPI_Comm kWorld = MPI_COMM_WORLD;
int rank;
int other;

std::vector<int> Numbers(int count, int first) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void CheckStatus(const MPI_Status& status, int source, int tag, int count) {
  int counted = -1;
  CHECK_OK(MPI_Get_count(&status, MPI_INT, &counted));
  CHECK_EQ(counted, count);
  CHECK_EQ(status.MPI_SOURCE, source);
  CHECK_EQ(status.MPI_TAG, tag);
}

void Expect(int count, int tag, MPI_Comm comm = kWorld) {
  std::vector<int> received(count);
  MPI_Status status;
  CHECK_OK(MPI_Recv(received.data(), count, MPI_INT, other, tag, comm, &status));
  CheckStatus(status, other, tag, count);
  CHECK(received == Numbers(count, tag));
}

// The receive is posted first, as ready mode demands.
template <typename Send>
void Exchange(int count, int tag, Send send) {
  std::vector<int> received(count);
  MPI_Request receive = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Irecv(received.data(), count, MPI_INT, other, tag, kWorld, &receive));
  CHECK_OK(MPI_Barrier(kWorld));
  send(Numbers(count, tag).data());
  CHECK_OK(MPI_Wait(&receive, MPI_STATUS_IGNORE));
  CHECK(received == Numbers(count, tag));
}

void EveryModeDelivers(int count) {
  CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  MPI_Request request = MPI_REQUEST_NULL;
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend}) {
    Exchange(count, 1, [&](int* data) { CHECK_OK(send(data, count, MPI_INT, other, 1, kWorld)); });
  }
  for (const auto start : {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend}) {
    Exchange(count, 2, [&](int* data) {
      CHECK_OK(start(data, count, MPI_INT, other, 2, kWorld, &request));
      CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    });
  }
  for (const auto init : {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}) {
    std::vector<int> sent(count);
    std::vector<int> received(count);
    std::array<MPI_Request, 2> pair{};
    CHECK_OK(MPI_Recv_init(received.data(), count, MPI_INT, other, 3, kWorld, pair.data()));
    CHECK_OK(init(sent.data(), count, MPI_INT, other, 3, kWorld, &pair[1]));
    for (int round = 0; round < 3; ++round) {
      std::iota(sent.begin(), sent.end(), round);
      CHECK_OK(MPI_Start(pair.data()));
      CHECK_CLASS(MPI_Start(pair.data()), MPI_ERR_REQUEST);
      CHECK_OK(MPI_Barrier(kWorld));
      CHECK_OK(MPI_Startall(1, &pair[1]));
      CHECK_OK(MPI_Waitall(2, pair.data(), MPI_STATUSES_IGNORE));
      CHECK(received == sent);
    }
    for (MPI_Request& each : pair) CHECK_OK(MPI_Request_free(&each));
  }
  void* address = nullptr;
  int size = -1;
  CHECK_OK(MPI_Buffer_detach(&address, &size));
  CHECK(address == MPI_BUFFER_AUTOMATIC);
}

void SendrecvSwaps(int count) {
  std::vector<int> own = Numbers(count, rank);
  std::vector<int> theirs(count);
  MPI_Status status;
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Sendrecv(own.data(), count, MPI_INT, other, 4, theirs.data(), count, MPI_INT, other,
                        MPI_ANY_TAG, kWorld, &status));
  CheckStatus(status, other, 4, count);
  CHECK(theirs == Numbers(count, other));
  CHECK_OK(MPI_Sendrecv_replace(own.data(), count, MPI_INT, other, 5, other, 5, kWorld, &status));
  CHECK(own == theirs);
  CHECK_OK(MPI_Isendrecv_replace(own.data(), count, MPI_INT, other, 6, other, 6, kWorld, &request));
  CHECK_OK(MPI_Wait(&request, &status));
  CheckStatus(status, other, 6, count);
  CHECK(own == Numbers(count, rank));
  CHECK_OK(MPI_Isendrecv(own.data(), count, MPI_INT, rank, 7, theirs.data(), count, MPI_INT, rank,
                         7, kWorld, &request));
  CHECK_OK(MPI_Wait(&request, &status));
  CHECK(own == theirs);
}

void TruncationWritesNothingPastTheBuffer(int count) {
  const std::vector<int> sent = Numbers(2 * count + 1, 0);
  std::vector<int> received(sent.size(), -1);
  CHECK_CLASS(MPI_Sendrecv(sent.data(), 2 * count + 1, MPI_INT, other, 8, received.data(), count,
                           MPI_INT, other, 8, kWorld, MPI_STATUS_IGNORE),
              MPI_ERR_TRUNCATE);
  for (int i = 0; i < std::ssize(sent); ++i) CHECK_EQ(received[i], i < count ? i : -1);
}

void SharedMemoryBuffersWork(int count) {
  int* sent = nullptr;
  CHECK_OK(MPI_Alloc_mem(count * MPI_Aint{sizeof(int)}, MPI_INFO_NULL, &sent));
  std::iota(sent, sent + count, 9);
  MPI_Request request = MPI_REQUEST_NULL;
  CHECK_OK(MPI_Isend(sent, count, MPI_INT, other, 9, kWorld, &request));
  Expect(count, 9);
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_Free_mem(sent));
}

// Both ranks send before either receives, and scribble over what they sent.
void BufferedSendsReturn(MPI_Comm comm, int count) {
  std::vector<int> data = Numbers(count, 10);
  CHECK_CLASS(MPI_Bsend(data.data(), count + 1000, MPI_INT, other, 10, comm), MPI_ERR_BUFFER);
  CHECK_OK(MPI_Bsend(data.data(), count, MPI_INT, other, 10, comm));
  data.assign(count, 0);
  Expect(count, 10, comm);
}

void EveryKindOfBufferIsUsed() {
  constexpr int kCount = 100000;
  constexpr int kBytes = kCount * sizeof(int) + MPI_BSEND_OVERHEAD;
  std::vector<char> room(kBytes);
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request flush = MPI_REQUEST_NULL;
  void* address = nullptr;
  int size = 0;
  const auto check_detached = [&](int result) {
    CHECK(result == MPI_SUCCESS && address == room.data() && size == kBytes);
    CHECK_OK(MPI_Wait(&flush, MPI_STATUS_IGNORE));
    CHECK_CLASS(MPI_Bsend(&size, 1, MPI_INT, other, 0, comm), MPI_ERR_BUFFER);
  };
  CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
  CHECK_OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
  CHECK_OK(MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));

  CHECK_OK(MPI_Buffer_attach(room.data(), kBytes));
  CHECK_CLASS(MPI_Buffer_attach(room.data(), kBytes), MPI_ERR_BUFFER);
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Buffer_flush());
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Buffer_iflush(&flush));
  check_detached(MPI_Buffer_detach(&address, &size));

  CHECK_OK(MPI_Session_attach_buffer(session, room.data(), kBytes));
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Session_flush_buffer(session));
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Session_iflush_buffer(session, &flush));
  check_detached(MPI_Session_detach_buffer(session, &address, &size));

  CHECK_OK(MPI_Comm_attach_buffer(comm, room.data(), kBytes));
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Comm_flush_buffer(comm));
  BufferedSendsReturn(comm, kCount);
  CHECK_OK(MPI_Comm_iflush_buffer(comm, &flush));
  check_detached(MPI_Comm_detach_buffer(comm, &address, &size));

  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Group_free(&group));
  CHECK_OK(MPI_Session_finalize(&session));
}

// Programs rely on this, although the standard does not promise it.
void MegabytesOfSmallSendsAreBuffered() {
  const std::vector<int> data = Numbers(256, 11);
  for (int round = 0; round < 4; ++round) {
    for (int i = 0; i < 4000; ++i) CHECK_OK(MPI_Send(data.data(), 256, MPI_INT, other, 11, kWorld));
    for (int i = 0; i < 4000; ++i) Expect(256, 11);
    CHECK_OK(MPI_Barrier(kWorld));
  }
}

// So many that the later ones are not packed at once. Daemon mode packs none beyond the usual.
void ScatteredSendsKeepTheirOrderWhetherPackedAtOnceOrNot(int count) {
  constexpr int kMessages = 40;
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
  CHECK_OK(MPI_Type_commit(&spaced));
  std::vector<std::vector<int>> sent(kMessages, std::vector<int>(size_t{2} * count));
  std::array<MPI_Request, kMessages> sends{};
  for (int message = 0; message < kMessages; ++message) {
    for (int i = 0; i < count; ++i) sent[message][size_t{2} * i] = message + i;
    CHECK_OK(MPI_Isend(sent[message].data(), count, spaced, other, 14, kWorld, &sends[message]));
    int done = 0;
    CHECK_OK(MPI_Test(&sends[message], &done, MPI_STATUS_IGNORE));
    if (done != 0) std::ranges::fill(sent[message], -1);
    const char* progress = std::getenv("MPID_PROGRESS");
    if (message == 0 && (progress == nullptr || std::string_view(progress) == "assisted")) {
      CHECK_EQ(done, count <= 16384);
    }
  }
  CHECK_OK(MPI_Barrier(kWorld));
  for (int message = 0; message < kMessages; ++message) {
    std::vector<int> received(count);
    CHECK_OK(MPI_Recv(received.data(), count, MPI_INT, other, 14, kWorld, MPI_STATUS_IGNORE));
    CHECK(received == Numbers(count, message));
  }
  CHECK_OK(MPI_Waitall(kMessages, sends.data(), MPI_STATUSES_IGNORE));
  CHECK_OK(MPI_Type_free(&spaced));
}

// 6 partitions meet 4, in a type with holes, made ready out of order.
void PartitionsMayDifferBetweenTheSides(int count) {
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
  CHECK_OK(MPI_Type_commit(&spaced));
  std::vector<int> sent(24 * size_t{1} * count);
  std::vector<int> received(12 * size_t{1} * count);
  std::array<MPI_Request, 2> pair{};
  CHECK_OK(MPI_Psend_init(sent.data(), 6, MPI_Count{2} * count, spaced, other, 12, kWorld,
                          MPI_INFO_NULL, pair.data()));
  CHECK_OK(MPI_Precv_init(received.data(), 4, MPI_Count{3} * count, MPI_INT, other, 12, kWorld,
                          MPI_INFO_NULL, &pair[1]));
  CHECK_OK(MPI_Type_free(&spaced));
  for (int round = 0; round < 2; ++round) {
    CHECK_OK(MPI_Startall(2, pair.data()));
    int arrived = 1;
    CHECK_OK(MPI_Parrived(pair[1], 0, &arrived));
    CHECK_EQ(arrived, 0);
    CHECK_OK(MPI_Barrier(kWorld));
    for (size_t i = 0; i < received.size(); ++i) sent[2 * i] = round + static_cast<int>(i);
    const std::array list = {5, 0};
    CHECK_OK(MPI_Pready(4, pair[0]));
    CHECK_CLASS(MPI_Pready(6, pair[0]), MPI_ERR_ARG);
    CHECK_OK(MPI_Pready_list(2, list.data(), pair[0]));
    CHECK_OK(MPI_Pready_range(1, 3, pair[0]));
    while (arrived == 0) CHECK_OK(MPI_Parrived(pair[1], 3, &arrived));
    CHECK(count == 0 || received.back() == round + 12 * count - 1);
    std::array<MPI_Status, 2> statuses{};
    CHECK_OK(MPI_Waitall(2, pair.data(), statuses.data()));
    CheckStatus(statuses[1], other, 12, 12 * count);
    CHECK(received == Numbers(12 * count, round));
  }
  for (MPI_Request& each : pair) CHECK_OK(MPI_Request_free(&each));
}

void APartitionedReceiveGetsWhatFits(int sent_count, int room) {
  std::vector<int> sent(sent_count);
  std::vector<int> received(room + 1);
  std::array<MPI_Request, 2> pair{};
  CHECK_OK(MPI_Psend_init(sent.data(), 1, sent_count, MPI_INT, other, 14, kWorld, MPI_INFO_NULL,
                          pair.data()));
  CHECK_OK(MPI_Precv_init(received.data(), 2, room / 2, MPI_INT, other, 14, kWorld, MPI_INFO_NULL,
                          &pair[1]));
  for (int round = 1; round <= 2; ++round) {
    std::iota(sent.begin(), sent.end(), round);
    CHECK_OK(MPI_Startall(2, pair.data()));
    CHECK_OK(MPI_Pready(0, pair[0]));
    for (int arrived = 0; arrived == 0;) CHECK_OK(MPI_Parrived(pair[1], 1, &arrived));
    MPI_Status status;
    CHECK_CLASS(MPI_Wait(&pair[1], &status), sent_count > room ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_OK(MPI_Wait(pair.data(), MPI_STATUS_IGNORE));
    if (sent_count <= room) CheckStatus(status, other, 14, sent_count);
    std::vector<int> expected = Numbers(std::min(sent_count, room), round);
    expected.resize(received.size());
    CHECK(received == expected);
  }
  for (MPI_Request& each : pair) CHECK_OK(MPI_Request_free(&each));
}

void EmptyMessagesNeedNoProcessOrDatatype() {
  MPI_Status status;
  MPI_Message message = MPI_MESSAGE_NULL;
  CHECK_OK(MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, kWorld));
  CHECK_OK(MPI_Recv(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, kWorld, &status));
  CheckStatus(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  CHECK_OK(MPI_Sendrecv(nullptr, 0, MPI_DATATYPE_NULL, other, 13, nullptr, 0, MPI_DATATYPE_NULL,
                        other, 13, kWorld, &status));
  CheckStatus(status, other, 13, 0);
  CHECK_OK(MPI_Mprobe(MPI_PROC_NULL, 0, kWorld, &message, &status));
  CHECK_EQ(message, MPI_MESSAGE_NO_PROC);
  CHECK_OK(MPI_Mrecv(&rank, 1, MPI_INT, &message, &status));
  CheckStatus(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  CHECK_EQ(message, MPI_MESSAGE_NULL);
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  CHECK_OK(MPI_Comm_set_errhandler(kWorld, MPI_ERRORS_RETURN));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  rank = RankIn(kWorld);
  other = 1 - rank;
  // First, while the link has no loans.
  for (const int count : {16385, 16384})
    ScatteredSendsKeepTheirOrderWhetherPackedAtOnceOrNot(count);
  for (const int count : {0, 1, 8, 9, 4096, 4097, 16384, 16385, 300001}) {
    EveryModeDelivers(count);
    SendrecvSwaps(count);
    TruncationWritesNothingPastTheBuffer(count);
    SharedMemoryBuffersWork(count);
    PartitionsMayDifferBetweenTheSides(count / 3);
  }
  for (const int sent_count : {0, 10, 4096, 9000, 300000, 300002}) {
    for (const int room : {0, 4096, 9002, 300000})
      APartitionedReceiveGetsWhatFits(sent_count, room);
  }
  EveryKindOfBufferIsUsed();
  MegabytesOfSmallSendsAreBuffered();
  EmptyMessagesNeedNoProcessOrDatatype();
  return MPI_Finalize();
}
