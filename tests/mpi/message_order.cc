// ranks: 2 5
// Random sends of every size and mode meet random receives with wildcards. Each message must arrive
// whole, and no message or receive may overtake another that fits as well (MPI 5.0, 3.5).
#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <vector>

#include "tests/check.h"

namespace {

constexpr int kTags = 3;
constexpr int kLargest = 300000;

struct Sent {
  int source;
  int tag;
  int comm;
  int bytes;
  int number;
};

struct Pattern {
  bool Fits(const Sent& message) const {
    return comm == message.comm && (source == MPI_ANY_SOURCE || source == message.source) &&
           (tag == MPI_ANY_TAG || tag == message.tag);
  }
  int source;
  int tag;
  int comm;
};

std::array<MPI_Comm, 2> comms;

// It starts with its number.
std::vector<char> Contents(const Sent& message) {
  std::vector<char> data(message.bytes);
  for (int i = 0; i < message.bytes; ++i) data[i] = static_cast<char>(message.number + i * 7 / 3);
  std::memcpy(data.data(), &message.number, sizeof(int));
  return data;
}

std::list<Sent> Plan(uint64_t* seed, int ranks) {
  constexpr std::array kSizes = {30, 30, 30, 2000, 20000, 70000, kLargest - 4};
  std::list<Sent> plan;
  for (int number = 0; number < 40; ++number) {
    const auto draw = [seed](int bound) { return static_cast<int>(RandomBelow(seed, bound)); };
    plan.push_back({draw(ranks), draw(kTags), draw(2), 4 + draw(kSizes[draw(7)]), number});
  }
  return plan;
}

// The message must be the first that is left of those from its sender that fit the pattern.
void Account(std::list<Sent>& left, const Pattern& pattern, const std::vector<char>& data,
             const MPI_Status& status) {
  const auto first = std::find_if(left.begin(), left.end(), [&](const Sent& message) {
    return message.source == status.MPI_SOURCE && pattern.Fits(message);
  });
  CHECK(first != left.end());
  int bytes = 0;
  CHECK_OK(MPI_Get_count(&status, MPI_CHAR, &bytes));
  CHECK_EQ(bytes, first->bytes);
  CHECK_EQ(status.MPI_TAG, first->tag);
  CHECK(std::memcmp(data.data(), Contents(*first).data(), bytes) == 0);
  left.erase(first);
}

Pattern PatternFor(const Sent& message, uint64_t* seed) {
  return {RandomBelow(seed, 2) != 0 ? message.source : MPI_ANY_SOURCE,
          RandomBelow(seed, 2) != 0 ? message.tag : MPI_ANY_TAG, message.comm};
}

// Posts several receives at once, but only while each is sure of a message whatever the others get.
void ReceiveSome(std::list<Sent>& left, uint64_t* seed) {
  std::vector<Pattern> patterns;
  for (int attempt = 0; attempt < 6; ++attempt) {
    const Pattern pattern =
        PatternFor(*std::next(left.begin(), RandomBelow(seed, left.size())), seed);
    const auto fitting = std::count_if(left.begin(), left.end(),
                                       [&](const Sent& message) { return pattern.Fits(message); });
    if (fitting > std::ssize(patterns)) patterns.push_back(pattern);
  }
  std::vector<std::vector<char>> data(patterns.size(), std::vector<char>(kLargest));
  std::vector<MPI_Request> requests(patterns.size());
  std::vector<MPI_Status> statuses(patterns.size());
  for (size_t i = 0; i < patterns.size(); ++i) {
    const auto [source, tag, comm] = patterns[i];
    if (RandomBelow(seed, 4) == 0) {
      MPI_Message message = MPI_MESSAGE_NULL;
      CHECK_OK(MPI_Mprobe(source, tag, comms[comm], &message, MPI_STATUS_IGNORE));
      CHECK_OK(MPI_Imrecv(data[i].data(), kLargest, MPI_CHAR, &message, &requests[i]));
    } else {
      CHECK_OK(
          MPI_Irecv(data[i].data(), kLargest, MPI_CHAR, source, tag, comms[comm], &requests[i]));
    }
  }
  CHECK_OK(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data()));
  for (size_t i = 0; i < patterns.size(); ++i) Account(left, patterns[i], data[i], statuses[i]);
}

void Round(int round, int rank, int ranks) {
  uint64_t seed = round;
  std::vector<std::vector<char>> data;
  std::vector<MPI_Request> sends;
  std::list<Sent> expected;
  for (int dest = 0; dest < ranks; ++dest) {
    const std::list<Sent> plan = Plan(&seed, ranks);
    if (dest == rank) expected = plan;
    for (const Sent& message : plan) {
      if (message.source != rank) continue;
      const auto start = message.number % 5 == 0 ? MPI_Issend : MPI_Isend;
      CHECK_OK(start(data.emplace_back(Contents(message)).data(), message.bytes, MPI_CHAR, dest,
                     message.tag, comms[message.comm], &sends.emplace_back()));
    }
  }
  seed += rank;
  while (!expected.empty()) ReceiveSome(expected, &seed);
  CHECK_OK(MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE));
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  comms[0] = MPI_COMM_WORLD;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]));
  for (int round = 0; round < 20; ++round) {
    Round(round, RankIn(MPI_COMM_WORLD), SizeOf(MPI_COMM_WORLD));
  }
  CHECK_OK(MPI_Comm_free(&comms[1]));
  return MPI_Finalize();
}
