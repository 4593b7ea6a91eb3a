// cost_model [RANKS_PER_NODE RANKS...]: what the collectives' own schedules would cost in jobs too
// large to run. It builds every rank's schedule and follows the messages, but moves no data and
// starts no process. A node has two NUMA domains, and a cache for every eight cores.
// cost_model memory: only what node_memory.h reports.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <span>
#include <stdexcept>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ops/coll/collectives.h"
#include "ops/coll/testing/node_memory.h"
#include "ops/reduce/element.h"
#include "shm/segment.h"

namespace mpid::ops::coll {
namespace {

uint32_t ranks_per_node = 0;

uint32_t NodeOf(ProcessId process) { return process.rank / ranks_per_node; }

Domain DomainOf(ProcessId process) {
  const uint32_t core = process.rank % ranks_per_node;
  return {static_cast<int32_t>(2 * core / ranks_per_node), static_cast<int32_t>(core / 8)};
}

// No step is run, so nothing needs to be at these addresses.
constexpr Items kIn{{.address = uint64_t{1} << 44, .bytes = sizeof(double)}, sizeof(double)};
constexpr Items kOut{{.address = uint64_t{2} << 44, .bytes = sizeof(double)}, sizeof(double)};
constexpr Operation kSum{{ReduceOp::kSum, Element::kDouble}, sizeof(double)};

struct Collective {
  const char* name;
  void (*build)(Builder&, uint64_t count);
  uint64_t large_count;  // Of doubles, in a second case; 0 for none.
};

constexpr uint64_t kMebibyte = (1 << 20) / sizeof(double);
constexpr uint64_t kKibibyte = (1 << 10) / sizeof(double);
constexpr std::array<Collective, 10> kCollectives{{
    {"barrier", [](Builder& b, uint64_t) { Barrier(b); }, 0},
    {"bcast", [](Builder& b, uint64_t n) { Bcast(b, kIn.Take(n), 0); }, kMebibyte},
    {"reduce", [](Builder& b, uint64_t n) { Reduce(b, kSum, kIn, kOut, n, 0); }, kMebibyte},
    {"allreduce", [](Builder& b, uint64_t n) { Allreduce(b, kSum, kIn, kOut, n); }, kMebibyte},
    {"scan", [](Builder& b, uint64_t n) { Scan(b, kSum, kIn, kOut, n); }, kMebibyte},
    {"gather",
     [](Builder& b, uint64_t n) {
       Gather(b, kIn.Take(n), {kOut, n}, 0);
     },
     kKibibyte},
    {"scatter",
     [](Builder& b, uint64_t n) {
       Scatter(b, {kIn, n}, kOut.Take(n), 0);
     },
     kKibibyte},
    {"allgather",
     [](Builder& b, uint64_t n) {
       Allgather(b, kIn.Take(n), {kOut, n});
     },
     kKibibyte},
    {"alltoall",
     [](Builder& b, uint64_t n) {
       Alltoall(b, {kIn, n}, {kOut, n});
     },
     0},
    {"reduce-scatter", [](Builder& b, uint64_t n) { ReduceScatterBlock(b, kSum, kIn, kOut, n); },
     0},
}};

// What is kept of a step that sends or receives.
struct Move {
  uint32_t peer;
  bool sends;
  bool after_receives;
};

struct NodeCost {
  uint64_t messages = 0;  // To and from other nodes.
  uint64_t bytes = 0;
  uint64_t memory = 0;       // Steps and scratch.
  uint64_t across_numa = 0;  // Messages between its NUMA domains.
  uint64_t bytes_across_numa = 0;
};

std::vector<Move> Account(const Plan& plan, ProcessId self, NodeCost& cost) {
  const Schedule& schedule = plan.schedule();
  cost.memory += plan.scratch_bytes() + schedule.step_count * sizeof(Step);
  std::vector<Move> moves;
  bool waits = false;
  for (const Step& step : std::span(schedule.steps.get(), schedule.step_count)) {
    waits |= step.waits || step.waits_for_receives;
    const bool sends = step.kind == StepKind::kSend;
    if (!sends && step.kind != StepKind::kReceive && step.kind != StepKind::kReceiveReduce)
      continue;
    moves.push_back({step.destination.rank, sends, std::exchange(waits, false)});
    if (NodeOf(step.destination) == NodeOf(self)) {
      if (!sends || DomainOf(step.destination).numa == DomainOf(self).numa) continue;
      ++cost.across_numa;
      cost.bytes_across_numa += step.source.bytes;
      continue;
    }
    ++cost.messages;
    cost.bytes += (sends ? step.source : step.target).bytes;
  }
  return moves;
}

// Finds the longest chain of messages in which each must wait for the one before.
class Rounds {
 public:
  // It counts either those between nodes or those within them.
  Rounds(const std::vector<std::vector<Move>>& moves, bool between_nodes)
      : moves_(moves), between_nodes_(between_nodes), ranks_(moves.size()) {
    for (uint32_t rank = 0; rank < ranks_.size(); ++rank) ready_.push_back(rank);
  }

  uint32_t Count() {
    while (!ready_.empty()) {
      const uint32_t rank = ready_.back();
      ready_.pop_back();
      Advance(rank);
    }
    uint32_t most = 0;
    for (uint32_t rank = 0; rank < ranks_.size(); ++rank) {
      if (ranks_[rank].received != moves_[rank].size()) throw std::logic_error("a deadlock");
      most = std::max(most, ranks_[rank].round);
    }
    return most;
  }

 private:
  struct Rank {
    size_t started = 0;
    size_t received = 0;  // No receive before this move is waiting.
    uint32_t round = 0;
  };

  static uint64_t Pair(uint32_t from, uint32_t to) { return uint64_t{from} << 32 | to; }

  void Advance(uint32_t self) {
    Rank& rank = ranks_[self];
    for (const std::vector<Move>& moves = moves_[self]; rank.started < moves.size();
         ++rank.started) {
      const Move& move = moves[rank.started];
      if (move.after_receives && !Receive(self)) return;
      if (!move.sends) continue;
      const bool crosses = NodeOf({0, self}) != NodeOf({0, move.peer});
      under_way_[Pair(self, move.peer)].push_back(rank.round + (crosses == between_nodes_ ? 1 : 0));
      ready_.push_back(move.peer);
    }
    Receive(self);
  }

  // Whether all receives that have started have ended.
  bool Receive(uint32_t self) {
    for (Rank& rank = ranks_[self]; rank.received < rank.started; ++rank.received) {
      const Move& move = moves_[self][rank.received];
      if (move.sends) continue;
      const auto arrived = under_way_.find(Pair(move.peer, self));
      if (arrived == under_way_.end()) return false;
      std::vector<uint32_t>& rounds = arrived->second;
      rank.round = std::max(rank.round, rounds.front());
      rounds.erase(rounds.begin());
      if (rounds.empty()) under_way_.erase(arrived);
    }
    return true;
  }

  const std::vector<std::vector<Move>>& moves_;
  bool between_nodes_;
  std::vector<Rank> ranks_;
  std::vector<uint32_t> ready_;
  std::unordered_map<uint64_t, std::vector<uint32_t>> under_way_;
};

void Report(shm::Pool& pool, const Collective& collective, uint64_t count, int ranks) {
  const Roster world{ranks, nullptr, [](const void*, int rank) {
                       return ProcessId{0, static_cast<uint32_t>(rank)};
                     }};
  CommLayout comm_layout(world, {}, 0, {NodeOf, false, DomainOf});
  std::vector<NodeCost> nodes(static_cast<size_t>(comm_layout.node_count()));
  std::vector<std::vector<Move>> moves;
  for (int rank = 0; rank < ranks; ++rank) {
    comm_layout = comm_layout.SeenBy(rank);
    Plan plan(pool);
    Builder builder(plan, comm_layout, {}, 0);
    collective.build(builder, count);
    moves.push_back(Account(plan, world[rank], nodes[NodeOf(world[rank])]));
  }
  NodeCost most;
  for (const NodeCost& node : nodes) {
    most = {std::max(most.messages, node.messages), std::max(most.bytes, node.bytes),
            std::max(most.memory, node.memory), std::max(most.across_numa, node.across_numa),
            std::max(most.bytes_across_numa, node.bytes_across_numa)};
  }
  std::printf("%-16s%8zu%8d%8" PRIu32 "%10" PRIu64 "%14.1f%13.1f%13" PRIu32 "%13" PRIu64 "%12.1f\n",
              collective.name, count * sizeof(double), ranks,
              Rounds(moves, /*between_nodes=*/true).Count(), most.messages,
              static_cast<double>(most.bytes) / 1024, static_cast<double>(most.memory) / 1024,
              Rounds(moves, /*between_nodes=*/false).Count(), most.across_numa,
              static_cast<double>(most.bytes_across_numa) / 1024);
}

void ReportAll(int node_size, std::span<const int> jobs) {
  ranks_per_node = node_size;
  const auto segment = shm::Segment::Create();
  shm::Pool pool;
  std::printf("Modelled, not measured: %" PRIu32
              " ranks a node, and the busiest node's share.\n"
              "collective         bytes   ranks  rounds  messages   network KiB   memory KiB  node "
              "rounds  across NUMA    NUMA KiB\n",
              ranks_per_node);
  for (const Collective& collective : kCollectives) {
    for (const uint64_t count : {uint64_t{1}, collective.large_count}) {
      if (count == 0) continue;
      for (const int ranks : jobs) Report(pool, collective, count, ranks);
    }
  }
}

}  // namespace
}  // namespace mpid::ops::coll

int main(int argc, char** argv) try {
  const bool only_memory = argc == 2 && argv[1] == std::string_view("memory");
  if (argc == 1 || only_memory) mpid::ops::coll::ReportNodeMemory(1'000, 128);
  if (only_memory) return 0;
  std::vector<int> jobs;
  for (int i = 1; i < argc; ++i) {
    if (jobs.emplace_back(std::atoi(argv[i])) <= 0)
      throw std::invalid_argument("RANKS must be positive");
  }
  if (argc > 1) {
    mpid::ops::coll::ReportAll(jobs[0], std::span(jobs).subspan(1));
    return 0;
  }
  for (const int node : {128, 256})
    mpid::ops::coll::ReportAll(node, std::array{node, 1'024, 102'400});
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "cost_model: %s\n", failure.what());
  return 1;
}
