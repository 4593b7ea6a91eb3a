// ranks: 2 5
// random_program [SEED [ROUNDS [threads]]]: a random series of messages, collectives and one-sided
// accesses, after each of which every byte of every buffer is checked. All ranks draw the same
// plan. tests/system/engine/test_protocols.py runs it with each protocol, and as on a node of many
// cores.
#include <unistd.h>

#include <array>
#include <bit>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include "tests/mpi/guarded_buffer.h"

namespace {

class Plan {
 public:
  explicit Plan(uint64_t seed) : seed_(seed) {}

  int Below(int bound) { return static_cast<int>(RandomBelow(&seed_, bound)); }
  bool OneIn(int times) { return Below(times) == 0; }
  uint64_t Seed() { return uint64_t{RandomBelow(&seed_, UINT32_MAX)} << 20; }

  // Every switch-over point is a power of two, or three times one, give or take a header.
  int Size(int most) {
    constexpr std::array kOffsets = {-64, -32, -1, 0, 0, 1, 4, 33};
    const int point = (OneIn(4) ? 3 : 2) << Below(std::bit_width(static_cast<unsigned>(most)) - 1);
    return OneIn(5) ? Below(point) : std::max(0, point + kOffsets[Below(kOffsets.size())]);
  }

  // Now and then one rank stays out of MPI for long enough that the worker stands in.
  void MayPause(int rank, int size) {
    if (Below(6 * size) == rank) usleep(3000);
  }

 private:
  uint64_t seed_;
};

struct Team {
  explicit Team(MPI_Comm of) : comm(of), rank(RankIn(of)), size(SizeOf(of)) {}

  MPI_Comm comm;
  int rank;
  int size;
};

class Messages {
 public:
  Messages(Plan& plan, const Team& team)
      : plan_(plan), team_(team), any_source_(plan.OneIn(3)), any_tag_(plan.OneIn(3)) {
    CHECK_OK(MPI_Comm_dup(team.comm, &comm_));
    const bool is_series = plan.OneIn(3);
    for (int left = 1 + plan.Below(4 * team.size); left > 0; --left) {
      Message message{plan.Below(team.size), plan.Below(team.size), plan.Size(1 << 21),
                      plan.Seed()};
      if (is_series && !messages_.empty()) {
        message = {messages_[0].from, messages_[0].to, messages_[0].bytes, message.seed};
      }
      messages_.push_back(message);
    }
  }

  void Run() {
    const bool probes = any_source_ && any_tag_;
    const bool receives_first = !probes && plan_.OneIn(2);
    if (receives_first) {
      PostReceives();
      CHECK_OK(MPI_Barrier(comm_));
    }
    for (int tag = 0; tag < std::ssize(messages_); ++tag) {
      const auto mode = static_cast<Mode>(plan_.Below(receives_first ? 8 : 5));
      if (messages_[tag].from == team_.rank) Send(tag, mode);
    }
    plan_.MayPause(team_.rank, team_.size);
    if (probes) ProbeAndReceive();
    if (!probes && !receives_first) PostReceives();
    CHECK_OK(MPI_Comm_free(&comm_));
    plan_.MayPause(team_.rank, team_.size);
    Finish();
  }

 private:
  // The last three need the receives to be posted.
  enum class Mode : uint8_t { kIsend, kIssend, kBsend, kStart, kFreed, kSend, kSsend, kRsend };

  // Its tag is its place in the plan.
  struct Message {
    int from;
    int to;
    int bytes;
    uint64_t seed;
  };

  void Send(int tag, Mode mode) {
    const Message& message = messages_[tag];
    GuardedBuffer& out = buffers_.emplace_back(message.seed + 1, message.bytes);
    out.Fill(RandomBytes(message.seed, message.bytes));
    const auto call = [&](auto function, auto... request) {
      CHECK_OK(function(out.data(), out.count(), out.type(), message.to, tag, comm_, request...));
    };
    MPI_Request& request = sends_.emplace_back(MPI_REQUEST_NULL);
    if (mode == Mode::kIsend || mode == Mode::kFreed) call(MPI_Isend, &request);
    if (mode == Mode::kFreed) CHECK_OK(MPI_Request_free(&request));
    if (mode == Mode::kIssend) call(MPI_Issend, &request);
    if (mode == Mode::kStart) call(MPI_Send_init, &request);
    if (mode == Mode::kStart) CHECK_OK(MPI_Start(&request));
    if (mode == Mode::kBsend) call(MPI_Bsend);
    if (mode == Mode::kSend) call(MPI_Send);
    if (mode == Mode::kSsend) call(MPI_Ssend);
    if (mode == Mode::kRsend) call(MPI_Rsend);
    out.FreeType();
    // A buffer is the program's again once a blocking send has returned.
    if (mode == Mode::kBsend || mode >= Mode::kSend) out.Fill(Bytes(message.bytes));
  }

  GuardedBuffer& RoomFor(int tag) {
    const Message& message = messages_[tag];
    GuardedBuffer& in = buffers_.emplace_back(message.seed + 2, message.bytes + tag % 3 * 50);
    in.Expect(RandomBytes(message.seed, message.bytes));
    received_tags_.push_back(tag);
    return in;
  }

  void PostReceives() {
    // Receives that name their tags go last to first, so that each message passes the others by.
    for (int i = 0; i < std::ssize(messages_); ++i) {
      const int tag = any_tag_ ? i : static_cast<int>(messages_.size()) - 1 - i;
      if (messages_[tag].to != team_.rank) continue;
      GuardedBuffer& in = RoomFor(tag);
      CHECK_OK(MPI_Irecv(in.data(), in.count(), in.type(),
                         any_source_ ? MPI_ANY_SOURCE : messages_[tag].from,
                         any_tag_ ? MPI_ANY_TAG : tag, comm_, &receives_.emplace_back()));
      in.FreeType();
    }
  }

  void ProbeAndReceive() {
    std::vector<int> last_tag(team_.size, -1);
    for (const Message& message : messages_) {
      if (message.to != team_.rank) continue;
      MPI_Message found = MPI_MESSAGE_NULL;
      MPI_Status status;
      CHECK_OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_, &found, &status));
      CHECK(std::exchange(last_tag[status.MPI_SOURCE], status.MPI_TAG) < status.MPI_TAG);
      const GuardedBuffer& in = RoomFor(status.MPI_TAG);
      CHECK_OK(MPI_Imrecv(in.data(), in.count(), in.type(), &found, &receives_.emplace_back()));
    }
  }

  void Finish() {
    for (size_t left = receives_.size(); left > 0; --left) {
      int index = 0;
      int bytes = 0;
      MPI_Status status;
      CHECK_OK(MPI_Waitany(static_cast<int>(receives_.size()), receives_.data(), &index, &status));
      CHECK_OK(MPI_Get_count(&status, MPI_BYTE, &bytes));
      CHECK_EQ(status.MPI_TAG, received_tags_[index]);
      CHECK_EQ(status.MPI_SOURCE, messages_[status.MPI_TAG].from);
      CHECK_EQ(bytes, messages_[status.MPI_TAG].bytes);
    }
    for (MPI_Request& request : sends_) {
      CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
      if (request != MPI_REQUEST_NULL) CHECK_OK(MPI_Request_free(&request));
    }
    for (const GuardedBuffer& buffer : buffers_) buffer.Check("message");
    CHECK_OK(MPI_Barrier(team_.comm));  // Then the freed sends are over too.
  }

  Plan& plan_;
  const Team& team_;
  const bool any_source_;
  const bool any_tag_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::vector<Message> messages_;
  std::deque<GuardedBuffer> buffers_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  std::vector<int> received_tags_;
};

void AddTo(Bytes& sum, const Bytes& term) {
  for (size_t at = 0; at < term.size(); at += sizeof(unsigned)) {
    std::array<unsigned, 2> both{};
    std::memcpy(both.data(), &sum[at], sizeof(unsigned));
    std::memcpy(&both[1], &term[at], sizeof(unsigned));
    both[0] += both[1];
    std::memcpy(&sum[at], both.data(), sizeof(unsigned));
  }
}

// One call in one of its three forms. It is repeated with new data, and at times a new root.
class Collective {
 public:
  Collective(Plan& plan, const Team& team)
      : plan_(plan),
        team_(team),
        kind_(static_cast<Kind>(plan.Below(kNames.size()))),
        form_(static_cast<Form>(plan.Below(3))),
        root_(plan.Below(team.size)),
        out_blocks_(IsOneOf(kScatter, kAlltoall, kReduceScatter) ? team.size : 1),
        in_blocks_(IsOneOf(kGather, kAllgather, kAlltoall) ? team.size : 1),
        units_(plan.Size((out_blocks_ * in_blocks_ == 1 ? 1 << 21 : 1 << 19)) / UnitSize()),
        out_(plan.Seed() + team.rank, units_, out_blocks_, Unit()),
        in_(plan.Seed() + team.rank, units_, in_blocks_, Unit()) {}

  void Run() {
    for (int left = 1 + plan_.Below(3); left > 0; --left) {
      if (form_ != Form::kPersistent && plan_.OneIn(3)) root_ = plan_.Below(team_.size);
      seed_ = plan_.Seed();
      out_.Fill(Sent(team_.rank, 0, out_blocks_));
      in_.Expect(Result());
      Begin();
      plan_.MayPause(team_.rank, team_.size);
      CHECK_OK(MPI_Wait(&request_, MPI_STATUS_IGNORE));
      out_.Check(kNames[kind_]);
      in_.Check(kNames[kind_]);
    }
    if (request_ != MPI_REQUEST_NULL) CHECK_OK(MPI_Request_free(&request_));
  }

 private:
  enum Kind : uint8_t {
    kBcast,
    kGather,
    kScatter,
    kAllgather,
    kAlltoall,
    kReduce,
    kAllreduce,
    kScan,
    kReduceScatter
  };
  static constexpr std::array kNames = {"bcast",     "gather",   "scatter",
                                        "allgather", "alltoall", "reduce",
                                        "allreduce", "scan",     "reduce-scatter"};
  enum class Form : uint8_t { kBlocking, kNonblocking, kPersistent };

  bool IsOneOf(Kind a, Kind b, Kind c) const { return kind_ == a || kind_ == b || kind_ == c; }
  MPI_Datatype Unit() const { return kind_ >= kReduce ? MPI_UNSIGNED : MPI_BYTE; }
  int UnitSize() const { return kind_ >= kReduce ? sizeof(unsigned) : 1; }

  // So many of a rank's blocks, from the first.
  Bytes Sent(int rank, int first, int blocks = 1) const {
    Bytes all;
    for (int block = first; block < first + blocks; ++block) {
      const int name = rank * team_.size + block;
      const Bytes one = RandomBytes(seed_ + name, static_cast<size_t>(units_) * UnitSize());
      all.insert(all.end(), one.begin(), one.end());
    }
    return all;
  }

  Bytes Result() const {
    const bool is_root = team_.rank == root_;
    const int block = out_blocks_ == 1 ? 0 : team_.rank;
    if (kind_ == kBcast ? is_root : (kind_ == kGather || kind_ == kReduce) && !is_root) return {};
    if (kind_ == kBcast || kind_ == kScatter) return Sent(root_, block);
    Bytes result = Sent(0, block);
    for (int rank = 1; rank < (kind_ == kScan ? team_.rank + 1 : team_.size); ++rank) {
      const Bytes more = Sent(rank, block);
      if (kind_ >= kReduce) {
        AddTo(result, more);
      } else {
        result.insert(result.end(), more.begin(), more.end());
      }
    }
    return result;
  }

  void Call(auto blocking, auto nonblocking, auto persistent, auto... arguments) {
    if (form_ == Form::kBlocking) return CHECK_OK(blocking(arguments..., team_.comm));
    if (form_ == Form::kNonblocking)
      return CHECK_OK(nonblocking(arguments..., team_.comm, &request_));
    if (request_ == MPI_REQUEST_NULL) {
      CHECK_OK(persistent(arguments..., team_.comm, MPI_INFO_NULL, &request_));
    }
    CHECK_OK(MPI_Start(&request_));
  }

  void Begin() {
    const auto move = [this](auto blocking, auto nonblocking, auto persistent, auto... root) {
      Call(blocking, nonblocking, persistent, out_.data(), out_.count(), out_.type(), in_.data(),
           in_.count(), in_.type(), root...);
    };
    const auto sum = [this](auto blocking, auto nonblocking, auto persistent, auto... root) {
      Call(blocking, nonblocking, persistent, out_.data(), in_.data(), units_, MPI_UNSIGNED,
           MPI_SUM, root...);
    };
    const GuardedBuffer& only = team_.rank == root_ ? out_ : in_;
    switch (kind_) {
      case kBcast:
        return Call(MPI_Bcast, MPI_Ibcast, MPI_Bcast_init, only.data(), only.count(), only.type(),
                    root_);
      case kGather:
        return move(MPI_Gather, MPI_Igather, MPI_Gather_init, root_);
      case kScatter:
        return move(MPI_Scatter, MPI_Iscatter, MPI_Scatter_init, root_);
      case kAllgather:
        return move(MPI_Allgather, MPI_Iallgather, MPI_Allgather_init);
      case kAlltoall:
        return move(MPI_Alltoall, MPI_Ialltoall, MPI_Alltoall_init);
      case kReduce:
        return sum(MPI_Reduce, MPI_Ireduce, MPI_Reduce_init, root_);
      case kAllreduce:
        return sum(MPI_Allreduce, MPI_Iallreduce, MPI_Allreduce_init);
      case kScan:
        return sum(MPI_Scan, MPI_Iscan, MPI_Scan_init);
      case kReduceScatter:
        return sum(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
                   MPI_Reduce_scatter_block_init);
    }
  }

  Plan& plan_;
  const Team& team_;
  const Kind kind_;
  const Form form_;
  int root_;
  const int out_blocks_;
  const int in_blocks_;
  const int units_;
  GuardedBuffer out_;
  GuardedBuffer in_;
  uint64_t seed_ = 0;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

// The v forms. Some blocks are empty, and they lie in the reverse order of the ranks.
void VaryingCollective(Plan& plan, const Team& team) {
  enum Kind : uint8_t { kGather, kScatter, kAllgather, kAlltoall };
  const int kind = plan.Below(4);
  const int root = plan.Below(team.size);
  const int bytes = plan.Size(1 << 18);
  const uint64_t seed = plan.Seed();
  const bool sends_blocks = kind == kScatter || kind == kAlltoall;
  GuardedBuffer out(plan.Seed() + team.rank, bytes, sends_blocks ? team.size : 1);
  GuardedBuffer in(plan.Seed() + team.rank, bytes, kind == kScatter ? 1 : team.size);
  const auto block = [&](int from, int to) {
    uint64_t name = seed + static_cast<uint64_t>(from) * team.size + (sends_blocks ? to : 0);
    const bool is_sent = kind == kGather ? to == root : kind != kScatter || from == root;
    return is_sent && RandomBelow(&name, 4) != 0 ? RandomBytes(name, bytes) : Bytes();
  };
  std::vector<int> out_counts;
  std::vector<int> out_places;
  std::vector<int> in_counts;
  std::vector<int> in_places;
  for (int peer = 0; peer < team.size; ++peer) {
    const int place = team.size - 1 - peer;
    const Bytes sent = block(team.rank, peer);
    const Bytes received = block(peer, team.rank);
    out.Fill(sent, sends_blocks ? place : 0);
    in.Expect(received, kind == kScatter ? 0 : place);
    out_counts.push_back(sent.empty() ? 0 : out.count());
    in_counts.push_back(received.empty() ? 0 : in.count());
    out_places.push_back(place * out.count());
    in_places.push_back(place * in.count());
  }

  const bool blocks = plan.OneIn(2);
  MPI_Request request = MPI_REQUEST_NULL;
  const auto call = [&](auto blocking, auto nonblocking, auto... arguments) {
    CHECK_OK(blocks ? blocking(arguments..., team.comm)
                    : nonblocking(arguments..., team.comm, &request));
  };
  if (kind == kGather) {
    call(MPI_Gatherv, MPI_Igatherv, out.data(), out_counts[root], out.type(), in.data(),
         in_counts.data(), in_places.data(), in.type(), root);
  } else if (kind == kScatter) {
    call(MPI_Scatterv, MPI_Iscatterv, out.data(), out_counts.data(), out_places.data(), out.type(),
         in.data(), in_counts[root], in.type(), root);
  } else if (kind == kAllgather) {
    call(MPI_Allgatherv, MPI_Iallgatherv, out.data(), out_counts[0], out.type(), in.data(),
         in_counts.data(), in_places.data(), in.type());
  } else {
    call(MPI_Alltoallv, MPI_Ialltoallv, out.data(), out_counts.data(), out_places.data(),
         out.type(), in.data(), in_counts.data(), in_places.data(), in.type());
  }
  plan.MayPause(team.rank, team.size);
  CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
  out.Check("varying collective");
  in.Check("varying collective");
}

// Sums with no barrier between them, so that ranks run ahead of each other through shared memory.
void ShortSums(Plan& plan, const Team& team) {
  for (int left = plan.Below(8); left > 0; --left) {
    const int units = plan.Size(1 << 10) / static_cast<int>(sizeof(unsigned));
    const size_t bytes = units * sizeof(unsigned);
    const uint64_t seed = plan.Seed();
    GuardedBuffer sum(seed + team.rank, units, 1, MPI_UNSIGNED);
    sum.Fill(RandomBytes(seed + team.rank, bytes));
    Bytes expected(bytes);
    for (int rank = 0; rank < team.size; ++rank) AddTo(expected, RandomBytes(seed + rank, bytes));
    sum.Expect(expected);
    plan.MayPause(team.rank, team.size);
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, sum.data(), units, MPI_UNSIGNED, MPI_SUM, team.comm));
    sum.Check("short sum");
  }
}

// Each rank puts into another's window, all add to one rank's, and each gets that sum.
void Accesses(Plan& plan, const Team& team) {
  const int units = plan.Size(1 << 19) / static_cast<int>(sizeof(unsigned));
  const int bytes = units * static_cast<int>(sizeof(unsigned));
  const int shift = plan.Below(team.size);
  const int adder = plan.Below(team.size);
  const bool fences = plan.OneIn(2);
  const uint64_t seed = plan.Seed();
  const auto data_of = [&](int rank) { return RandomBytes(seed + rank % team.size, bytes); };
  GuardedBuffer exposed(plan.Seed(), units, 1, MPI_UNSIGNED);
  GuardedBuffer out(plan.Seed() + team.rank, bytes);
  GuardedBuffer in(plan.Seed() + team.rank, bytes);
  const Bytes term = data_of(team.rank);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint at = 0;
  if (plan.OneIn(2)) {
    at = exposed.MoveToWindow(team.comm, &window);
  } else {
    CHECK_OK(MPI_Win_create(exposed.data(), bytes, 1, MPI_INFO_NULL, team.comm, &window));
  }
  const auto in_epoch = [&](const std::function<int()>& access) {
    CHECK_OK(fences ? MPI_Win_fence(0, window) : MPI_Win_lock_all(0, window));
    CHECK_OK(access());
    plan.MayPause(team.rank, team.size);
    CHECK_OK(fences ? MPI_Win_fence(MPI_MODE_NOSUCCEED, window) : MPI_Win_unlock_all(window));
    CHECK_OK(MPI_Barrier(team.comm));
    for (const GuardedBuffer* buffer : {&exposed, &out, &in}) buffer->Check("access");
    CHECK_OK(MPI_Barrier(team.comm));
  };

  out.Fill(term);
  exposed.Expect(data_of(team.rank + team.size - shift));
  in_epoch([&] {
    return MPI_Put(out.data(), out.count(), out.type(), (team.rank + shift) % team.size, at, bytes,
                   MPI_BYTE, window);
  });
  Bytes sum = data_of(adder + team.size - shift);
  for (int rank = 0; rank < team.size; ++rank) AddTo(sum, data_of(rank));
  if (team.rank == adder) exposed.Expect(sum);
  in_epoch([&] {
    return MPI_Accumulate(term.data(), units, MPI_UNSIGNED, adder, at, units, MPI_UNSIGNED, MPI_SUM,
                          window);
  });
  in.Expect(sum);
  in_epoch([&] {
    return MPI_Get(in.data(), in.count(), in.type(), adder, at, bytes, MPI_BYTE, window);
  });
  CHECK_OK(MPI_Win_free(&window));
}

void RunRounds(uint64_t seed, int rounds, MPI_Comm comm) {
  Plan plan(seed);
  const Team team(comm);
  for (int round = 0; round < rounds; ++round) {
    Messages(plan, team).Run();
    Collective(plan, team).Run();
    Collective(plan, team).Run();
    if (plan.OneIn(2)) VaryingCollective(plan, team);
    ShortSums(plan, team);
    if (plan.OneIn(3)) Accesses(plan, team);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const uint64_t seed = argc > 1 ? std::stoull(argv[1]) : 1;
  const int rounds = argc > 2 ? std::stoi(argv[2]) : 100;
  const bool has_threads = argc > 3;
  int provided = 0;
  CHECK_OK(MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                           &provided));
  CHECK_OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
  MPI_Comm reversed = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_split(MPI_COMM_WORLD, 0, -RankIn(MPI_COMM_WORLD), &reversed));
  std::thread other;
  if (has_threads) other = std::thread(RunRounds, ~seed, rounds, reversed);
  RunRounds(seed, rounds, MPI_COMM_WORLD);
  if (has_threads) other.join();
  CHECK_OK(MPI_Comm_free(&reversed));
  CHECK_OK(MPI_Finalize());
}
