#include "ops/coll/testing/node_memory.h"

#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <utility>
#include <vector>

#include "ops/coll/collectives.h"
#include "ops/endpoint/actor.h"
#include "shm/segment.h"
#include "tuning/tuning.h"

namespace mpid::ops::coll {
namespace {

// Limits follow the node's memory, and at this size none of them binds.
constexpr uint64_t kNodeBytes = uint64_t{512} << 30;
constexpr uint64_t kBlockBytes = 1 << 20;

// Of the segment and of the heap.
uint64_t BytesInUse() {
  struct stat file {};
  fstat(shm::Segment::Current().fds().front(), &file);
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<uint64_t>(file.st_blocks) * 512 + heap.uordblks + heap.hblkhd;
}

class Bill {
 public:
  void Add(const char* what, uint64_t bytes) {
    Print(what, bytes);
    total_ += bytes;
  }
  // What has been taken since the last call, so many times.
  uint64_t Taken(uint64_t times) {
    const uint64_t before = std::exchange(seen_, BytesInUse());
    return (seen_ - before) * times;
  }
  uint64_t total() const { return total_; }
  static void Print(const char* what, uint64_t bytes) {
    std::printf("%-52s%10.1f\n", what, static_cast<double>(bytes) / (1 << 20));
  }

 private:
  uint64_t seen_ = BytesInUse();
  uint64_t total_ = 0;
};

// Returns the most that was in use meanwhile, beyond what stays.
uint64_t PlanAlltoall(shm::Pool& pool, const CommLayout& comm_layout) {
  const Items in{{.address = uint64_t{1} << 44, .bytes = kBlockBytes}, kBlockBytes};
  const Items out{{.address = uint64_t{2} << 44, .bytes = kBlockBytes}, kBlockBytes};
  uint64_t most = 0;
  {
    Plan plan(pool);
    Builder builder(plan, comm_layout, {}, 0);
    Alltoall(builder, {in, 1}, {out, 1});
    most = BytesInUse();
  }
  return most - BytesInUse();
}

void SendToAll(Actor& actor, uint32_t ranks) {
  for (uint32_t rank = 1; rank < ranks; ++rank) {
    Link& link = actor.LinkTo({actor.endpoint().self.world, rank});
    if (link.endpoint) actor.Compose<DataRecord>(link, tuning::kCheapCopy / 2);
    if (rank + 1 == ranks) actor.Compose<DataRecord>(link, tuning::kNetwork.fragment);
  }
}

}  // namespace

void ReportNodeMemory(uint32_t nodes, uint32_t ranks_per_node) {
  const uint32_t ranks = nodes * ranks_per_node;
  const uint32_t lanes = std::max(1U, ranks_per_node / tuning::kRanksToLane);
  std::vector<uint32_t> node_of_rank(ranks);
  for (uint32_t rank = 0; rank < ranks; ++rank) node_of_rank[rank] = rank / ranks_per_node;
  const auto segment = shm::Segment::Create({kNodeBytes, 1 << 20}, ranks_per_node);
  std::printf("Modelled, not measured: a node's MiB after an all-to-all, on %" PRIu32
              " nodes of %" PRIu32 " ranks.\n",
              nodes, ranks_per_node);
  Bill bill;
  shm::Pool pool;
  static const Node* node = nullptr;
  const Site site(Node::Create(pool, {.progress_threads = lanes, .lanes = lanes}, node_of_rank),
                  {});
  node = &site.node();
  bill.Add("the job's tables and the endpoints", bill.Taken(1));

  const Roster world{static_cast<int>(ranks), nullptr, [](const void*, int rank) {
                       return ProcessId{node->options.world, static_cast<uint32_t>(rank)};
                     }};
  const CommLayout comm_layout(world, {}, 0, {[](ProcessId rank) { return node->NodeOf(rank); }});
  shm::Pool rank_pool(shm::Use::kProgram);
  const uint64_t while_running = PlanAlltoall(rank_pool, comm_layout) * ranks_per_node;
  bill.Add("the communicator, and what is left of the schedules", bill.Taken(ranks_per_node));

  Actor actor = Actor::Rank(site, *node->EndpointOf(world[0]));
  SendToAll(actor, ranks);
  bill.Add("links, accounts, queues and cells to send from", bill.Taken(ranks_per_node));
  bill.Add("the lanes' cells to receive into",
           ranks_per_node / tuning::kRanksToCellBytes * tuning::kCellBytesOfRank);
  bill.Add("the lanes' queues to the ranks", tuning::kQueueBytesOfRank * ranks_per_node * lanes);
  bill.Add("a window of early blocks for each rank",
           2 * tuning::kNetwork.eager * tuning::kCollectives.alltoall_window * ranks_per_node);
  Bill::Print("total", bill.total());
  Bill::Print("more for the schedules, while it runs", while_running);
}

}  // namespace mpid::ops::coll
