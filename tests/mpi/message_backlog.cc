// ranks: 1 2
// Runs of short messages meet receives that were posted before them, mostly in order. Now and then
// one is longer, truncated, scattered, wild or out of turn. A single rank sends to itself, so that
// all are queued before the first is matched.
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kRounds = 200;
constexpr int kLongest = 100;
constexpr char kUntouched = -1;

struct Case {
  int bytes;
  int room;
  bool scattered;  // Into every other byte.
  bool any_source;
};

using Bytes = std::array<char, 2 * kLongest>;

char ByteOf(int tag, int index) { return static_cast<char>((tag + 3 * index) % 127); }

std::vector<Case> Plan(uint64_t* seed) {
  const auto draw = [seed](int bound) { return static_cast<int>(RandomBelow(seed, bound)); };
  std::vector<Case> plan(1 + draw(300));
  for (Case& one : plan) {
    one.bytes = draw(draw(20) == 0 ? kLongest : 34);
    one.room = draw(20) == 0 ? draw(kLongest) : one.bytes;
    one.scattered = draw(20) == 0;
    one.any_source = draw(5) == 0;
  }
  return plan;
}

// A message's tag is its place in the plan.
void SendAll(const std::vector<Case>& plan, const std::vector<int>& order, int dest) {
  for (const int tag : order) {
    Bytes data{};
    for (int i = 0; i < plan[tag].bytes; ++i) data[i] = ByteOf(tag, i);
    CHECK_OK(MPI_Send(data.data(), plan[tag].bytes, MPI_CHAR, dest, tag, MPI_COMM_WORLD));
  }
}

void CheckReceived(const Case& one, int tag, int source, MPI_Request* request, const Bytes& data) {
  MPI_Status status;
  CHECK_CLASS(MPI_Wait(request, &status), one.bytes > one.room ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  CHECK_EQ(status.MPI_SOURCE, source);
  CHECK_EQ(status.MPI_TAG, tag);
  int bytes = 0;
  CHECK_OK(MPI_Get_count(&status, MPI_CHAR, &bytes));
  CHECK_EQ(bytes, std::min(one.bytes, one.room));
  Bytes expected{};
  expected.fill(kUntouched);
  for (int i = 0; i < bytes; ++i) expected[one.scattered ? 2 * i : i] = ByteOf(tag, i);
  CHECK(data == expected);
}

// Returns the number of messages.
int Round(uint64_t seed, MPI_Datatype spread_char) {
  const std::vector<Case> plan = Plan(&seed);
  const int count = static_cast<int>(plan.size());
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  const bool in_order = RandomBelow(&seed, 3) != 0;
  if (!in_order) std::swap(order[RandomBelow(&seed, count)], order.back());

  const int peer = SizeOf(MPI_COMM_WORLD) - 1 - RankIn(MPI_COMM_WORLD);
  std::vector<Bytes> data(count);
  std::vector<MPI_Request> requests(count);
  for (int tag = 0; tag < count; ++tag) {
    const Case& one = plan[tag];
    data[tag].fill(kUntouched);
    CHECK_OK(MPI_Irecv(data[tag].data(), one.room, one.scattered ? spread_char : MPI_CHAR,
                       one.any_source ? MPI_ANY_SOURCE : peer,
                       in_order && tag % 3 == 0 ? MPI_ANY_TAG : tag, MPI_COMM_WORLD,
                       &requests[tag]));
  }
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  SendAll(plan, order, peer);
  for (int tag = 0; tag < count; ++tag) {
    CheckReceived(plan[tag], tag, peer, &requests[tag], data[tag]);
  }
  return count;
}

class Variable {
 public:
  Variable(MPI_T_pvar_session session, const char* name, int kind) : session_(session) {
    int index = -1;
    int count = 0;
    CHECK_OK(MPI_T_pvar_get_index(name, kind, &index));
    CHECK_OK(MPI_T_pvar_handle_alloc(session, index, nullptr, &handle_, &count));
  }
  int64_t Read() const {
    int64_t value = -1;
    CHECK_OK(MPI_T_pvar_read(session_, handle_, &value));
    return value;
  }

 private:
  MPI_T_pvar_session session_;
  MPI_T_pvar_handle handle_ = MPI_T_PVAR_HANDLE_NULL;
};

}  // namespace

int main() {
  int provided = 0;
  CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
  CHECK_OK(MPI_Init(nullptr, nullptr));
  CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  MPI_Datatype spread_char = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_create_resized(MPI_CHAR, 0, 2, &spread_char));
  CHECK_OK(MPI_Type_commit(&spread_char));

  MPI_T_pvar_session session = MPI_T_PVAR_SESSION_NULL;
  CHECK_OK(MPI_T_pvar_session_create(&session));
  const Variable by_rank(session, "matches_by_rank", MPI_T_PVAR_CLASS_COUNTER);
  const Variable by_worker(session, "matches_by_worker", MPI_T_PVAR_CLASS_COUNTER);
  const Variable received(session, "messages_received", MPI_T_PVAR_CLASS_COUNTER);
  const Variable posted(session, "posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  const Variable pending(session, "pending_operations", MPI_T_PVAR_CLASS_LEVEL);
  CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));

  int messages = 0;
  for (int round = 0; round < kRounds; ++round) messages += Round(round, spread_char);
  // Barriers among more ranks may be messages too.
  if (SizeOf(MPI_COMM_WORLD) == 1) {
    CHECK_EQ(by_rank.Read() + by_worker.Read(), messages);
    CHECK_EQ(received.Read(), messages);
    CHECK_EQ(posted.Read(), 0);
    CHECK_EQ(pending.Read(), 0);
  }

  CHECK_OK(MPI_T_pvar_session_free(&session));
  CHECK_OK(MPI_Type_free(&spread_char));
  CHECK_OK(MPI_T_finalize());
  return MPI_Finalize();
}
