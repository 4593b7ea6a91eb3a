// A node whose ranks and worker all live in one process, for tests to drive.
#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <vector>

#include "ops/engine/rank_driver.h"
#include "ops/engine/worker_driver.h"
#include "shm/segment.h"

namespace mpid::ops {

class TestNode {
 public:
  struct Rank {
    Rank(const Site& site, Endpoint& endpoint) : driver(site, endpoint, Die) {}

    shm::Pool pool;
    RankDriver driver;
  };

  // The ranks of node 0 come first.
  TestNode(const std::vector<uint32_t>& node_of_rank, const NodeOptions& options)
      : site_(Node::Create(pool_, options, node_of_rank), {wake_fd_.get(), wake_fd_.get()}),
        worker_(site_, {}) {
    site_.node().ForEachEndpoint([this](Endpoint& endpoint) {
      endpoint.pid.store(getpid(), std::memory_order_relaxed);  // There is one thread so far.
      ranks_.emplace_back(site_, endpoint);
      worker_.Add(endpoint);
    });
  }

  TestNode(uint32_t size, const NodeOptions& options)
      : TestNode(std::vector<uint32_t>(size), options) {}

  ProcessId process(uint32_t rank) const { return {site_.node().options.world, rank}; }
  Rank& rank(uint32_t rank) { return ranks_[rank]; }
  WorkerDriver& worker() { return worker_; }

 private:
  [[noreturn]] static void Die(const char* cause) {
    fprintf(stderr, "%s\n", cause);
    abort();
  }

  std::unique_ptr<shm::Segment> segment_ = shm::Segment::Create({1 << 30, 1 << 20});
  shm::UniqueFd wake_fd_{eventfd(0, EFD_NONBLOCK)};
  shm::Pool pool_;
  Site site_;
  std::deque<Rank> ranks_;
  WorkerDriver worker_;
};

}  // namespace mpid::ops
