// A random communicator for tests: its size, placement and switch-over points come from a seed. It
// also makes the ranks' buffers, and runs a collective on all of them in the simulator.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "ops/coll/builder.h"

namespace mpid::ops::coll {

// In the one segment of the test process.
shm::Pool& TestPool();

using Values = std::vector<uint32_t>;

// Items of two values each, which a random datatype may spread out, reverse, or put below the
// origin.
class TestArray {
 public:
  enum class Form : uint8_t { kDense, kOffset, kHoles, kBackward, kCount };
  static constexpr size_t kItemValues = 2;

  TestArray(shm::Pool& pool, Form form, const Values& values);

  const Items& items() const { return items_; }
  Buffer all() const { return items_.Take(count_); }
  // Where the values of the first item lie, in words from the origin, and the extent in words.
  struct Geometry {
    int64_t first;
    int64_t second;
    int64_t extent;
  };
  const Geometry& geometry() const { return geometry_; }
  // Throws std::logic_error if anything was written outside the items.
  Values Read() const;

 private:
  size_t Place(size_t value) const;

  Geometry geometry_;
  size_t count_;
  size_t origin_;
  Values memory_;
  Items items_;
};

class Scenario {
 public:
  // Processes from `first` on, `size` of them.
  struct Group {
    bool Has(int process) const { return process >= first && process < first + size; }
    int first;
    int size;
  };

  Scenario(shm::Pool& pool, uint64_t seed, bool inter);

  bool inter() const { return groups_[1].size != 0; }
  int processes() const { return groups_[0].size + groups_[1].size; }
  const Group& GroupOf(int process) const { return groups_[groups_[0].Has(process) ? 0 : 1]; }
  // The group whose data `process` gets.
  const Group& PeersOf(int process) const {
    return groups_[inter() && groups_[0].Has(process) ? 1 : 0];
  }
  // What `process` passes for `root`, or -1 if it takes no part.
  int RootFor(int process, int root) const;

  int Below(int limit) { return static_cast<int>(random_() % static_cast<uint64_t>(limit)); }
  // Mostly a few items, sometimes none, and sometimes more than there are ranks.
  uint64_t Count() { return static_cast<uint64_t>(Below(3) == 0 ? Below(60) : Below(5)); }
  Values RandomItems(uint64_t count);
  TestArray::Form RandomForm() {
    return static_cast<TestArray::Form>(Below(static_cast<int>(TestArray::Form::kCount)));
  }
  TestArray& Array(const Values& values) { return Array(values, RandomForm()); }
  TestArray& Array(const Values& values, TestArray::Form form) {
    return arrays_.emplace_back(pool_, form, values);
  }

  void Build(const std::function<void(int process, Builder& builder)>& build);
  const std::vector<Plan>& plans() const { return plans_; }
  void Run();

 private:
  void ChooseTuning();

  shm::Pool& pool_;
  std::mt19937_64 random_;
  Tuning tuning_;
  std::vector<Group> groups_;
  std::deque<TestArray> arrays_;
  std::vector<CommLayout> comm_layouts_;
  std::vector<Plan> plans_;
};

}  // namespace mpid::ops::coll
