// Ranks post and cancel sends and receives in any order, and they and the worker get turns in any
// order. What comes of it must keep the rules of MPI 5.0, 3.5. A command of no known kind, or with
// a link that leaves the segment, must be refused.
#include <deque>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "ops/engine/test_node.h"
#include "tests/fuzz.h"

namespace mpid::ops {
namespace {

constexpr uint32_t kRanks = 3;
// In words: around a cache line, the largest eager message, and several fragments.
constexpr std::array<size_t, 8> kSizes{1, 2, 8, 9, 500, 4096, 4097, 20000};

struct Posted {
  uint32_t rank;
  uint32_t peer;  // Of a send.
  MatchKey key;
  std::vector<uint32_t> words;  // A send's count up from its place among the sends.
  Operation* operation;
};

class Job {
 public:
  explicit Job(bool daemon) : daemon_(daemon), node_(kRanks, {.daemon_progress = daemon}) {}

  // False if the job is over.
  bool Act(uint8_t what, uint8_t how, uint8_t size) {
    const uint32_t rank = what / 8 % kRanks;
    RankDriver& driver = node_.rank(rank).driver;
    if (what == UINT8_MAX) {
      RequireRefusal(how);
      return false;
    }
    if (what % 8 < 2) Send(rank, how, kSizes[size % kSizes.size()]);
    if (what % 8 == 2 || what % 8 == 3) Receive(rank, how, kSizes[size % kSizes.size()]);
    if (what % 8 == 4) Cancel(size % 2 == 0 ? sends_ : receives_, how);
    if (what % 8 == 5) driver.CatchUp();
    if (what % 8 == 6) node_.worker().Serve();
    if (what % 8 == 7) node_.worker().AdoptAbandoned(/*hurried=*/true);
    return true;
  }

  // No rank calls again.
  void LeaveToWorker() {
    while (node_.worker().AdoptAbandoned(/*hurried=*/true) || node_.worker().Serve()) continue;
  }

  void Check() const {
    std::vector<bool> taken(sends_.size());
    for (const Posted& receive : receives_) {
      const bool done = receive.operation->IsDone();
      if (done && receive.operation->cancelled) continue;
      const size_t got = done ? receive.words[0] : sends_.size();
      for (size_t earlier = 0; earlier < got; ++earlier) {
        const Posted& send = sends_.at(earlier);
        const bool passed_over = !taken[earlier] && !IsWithdrawn(send) && Suits(send, receive);
        REQUIRE(!passed_over || (done && send.rank != sends_.at(got).rank));
      }
      if (!done) continue;
      const Posted& send = sends_.at(got);
      REQUIRE(!taken[got] && Suits(send, receive) && send.operation->IsDone() &&
              !IsWithdrawn(send) && receive.operation->key == send.key);
      taken[got] = true;
      const size_t words = std::min(send.words.size(), receive.words.size());
      REQUIRE(std::equal(send.words.data(), send.words.data() + words, receive.words.data()));
      REQUIRE(receive.operation->fault ==
              (words < send.words.size() ? Fault::kTruncated : Fault::kNone));
    }
  }

 private:
  static bool IsWithdrawn(const Posted& send) {
    return send.operation->IsDone() && send.operation->cancelled;
  }
  static bool Suits(const Posted& send, const Posted& receive) {
    return send.peer == receive.rank && Fits(receive.key, send.key);
  }
  static Buffer BufferOf(const Posted& posted) {
    return Buffer::InRank(posted.words.data(), posted.words.size() * sizeof(uint32_t));
  }

  Posted& Add(std::deque<Posted>& list, uint32_t rank, const MatchKey& key, size_t words) {
    list.push_back(
        {rank, 0, key, std::vector<uint32_t>(words), node_.rank(rank).pool.New<Operation>()});
    return list.back();
  }

  void Send(uint32_t rank, uint8_t how, size_t words) {
    Posted& send = Add(sends_, rank, {.tag = how % 2, .source = static_cast<int32_t>(rank)}, words);
    std::iota(send.words.begin(), send.words.end(), sends_.size() - 1);
    send.peer = how / 4 % kRanks;
    send.operation->PrepareSend(node_.process(send.peer), send.key, BufferOf(send), how & 2);
    node_.rank(rank).driver.Post(*send.operation);
  }

  void Receive(uint32_t rank, uint8_t how, size_t words) {
    const MatchKey pattern{.tag = how % 3 - 1, .source = how / 3 % int{kRanks + 1} - 1};
    const Posted& receive = Add(receives_, rank, pattern, words);
    receive.operation->PrepareReceive(pattern, BufferOf(receive));
    node_.rank(rank).driver.Post(*receive.operation);
  }

  void Cancel(const std::deque<Posted>& list, size_t which) {
    if (which >= list.size()) return;
    const Posted& posted = list[which];
    // The driver would wait for a worker, which has no thread here.
    if (!daemon_) return node_.rank(posted.rank).driver.Cancel(*posted.operation);
    WriteCommand(posted.rank, static_cast<uint8_t>(CommandKind::kCancel),
                 shm::RefTo(posted.operation).offset());
  }

  void WriteCommand(uint32_t number, uint8_t kind, uint64_t subject) {
    TestNode::Rank& rank = node_.rank(number);
    Endpoint& endpoint = rank.driver.endpoint();
    reinterpret_cast<Command*>(endpoint.commands.Reserve(rank.pool, sizeof(Command)))->subject =
        subject;
    endpoint.commands.Publish(kind, sizeof(Command));
    rank.driver.site().Summon(endpoint.mailbox);
  }

  void RequireRefusal(uint8_t kind) {
    WriteCommand(0, std::clamp<uint8_t>(kind, 1, 254),
                 kind > static_cast<uint8_t>(CommandKind::kFinishRankTask)
                     ? shm::kPageSize
                     : shm::Segment::Current().size() - kind * 8);
    try {
      LeaveToWorker();
    } catch (const std::runtime_error& refusal) {
      REQUIRE(std::string_view(refusal.what()).starts_with("the job's shared memory is corrupt"));
      return;
    }
    REQUIRE(!"refused");
  }

  bool daemon_;
  TestNode node_;
  std::deque<Posted> sends_;
  std::deque<Posted> receives_;
};

}  // namespace
}  // namespace mpid::ops

void mpid::FuzzOne(std::string_view input) {
  ops::Job job(/*daemon=*/input.size() % 2 == 1);
  for (; input.size() >= 3; input.remove_prefix(3)) {
    if (!job.Act(input[0], input[1], input[2])) return;
  }
  job.LeaveToWorker();
  job.Check();
}
