#include "clientlib/topo/dims.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

// Whether base^exponent >= target, for a base above 1.
bool PowerReaches(int64_t base, int exponent, int64_t target) {
  int64_t power = 1;
  while (power < target && exponent-- > 0) power *= base;
  return power >= target;
}

// Tries the lists of factors in lexicographic order. Of those with the least spread it keeps the
// one whose smallest factors are largest, which is the choice that programs know from MPICH.
class FactorSearch {
 public:
  FactorSearch(int product, int count) {
    for (int small = 1; small <= product / small; ++small) {
      if (product % small != 0) continue;
      if (small != 1) divisors_.push_back(small);
      if (small != product / small) divisors_.push_back(product / small);
    }
    std::sort(divisors_.begin(), divisors_.end());
    if (product != 1) Extend(product, count);
    best_.resize(count, 1);
  }

  const std::vector<int>& best() const { return best_; }

 private:
  void Consider(int ones) {
    const int spread = chosen_.front() - (ones == 0 ? chosen_.back() : 1);
    if (spread > best_spread_) return;
    std::vector<int> factors = chosen_;
    factors.resize(factors.size() + ones, 1);
    if (spread < best_spread_ || std::lexicographical_compare(best_.rbegin(), best_.rend(),
                                                              factors.rbegin(), factors.rend())) {
      best_spread_ = spread;
      best_ = std::move(factors);
    }
  }

  void Extend(int rest, int places) {
    if (rest == 1) {
      Consider(places);
      return;
    }
    for (const int factor : divisors_) {
      if (factor > rest || (!chosen_.empty() && factor > chosen_.back())) break;
      if (rest % factor != 0 || !PowerReaches(factor, places, rest)) continue;
      // To do as well, every later factor must be at least this.
      const int64_t least = int64_t{chosen_.empty() ? factor : chosen_.front()} - best_spread_;
      if (least > 1 && PowerReaches(least, places - 1, int64_t{rest / factor} + 1)) break;
      chosen_.push_back(factor);
      Extend(rest / factor, places - 1);
      chosen_.pop_back();
    }
  }

  std::vector<int> divisors_;  // Above 1, ascending.
  std::vector<int> chosen_;
  std::vector<int> best_;
  int best_spread_ = INT32_MAX;
};

}  // namespace

void DimsCreate(int nodes, std::span<int> dims) {
  if (nodes <= 0) Fail(ErrorClass::kArg, "nnodes is %d; it must be positive", nodes);
  int rest = nodes;
  int open = 0;
  for (const int extent : dims) {
    if (extent < 0) Fail(ErrorClass::kDims, "one of dims is %d; it cannot be negative", extent);
    if (extent == 0) {
      ++open;
    } else if (rest % extent == 0) {
      rest /= extent;
    } else {
      Fail(ErrorClass::kDims, "nnodes is %d, which the given dims do not divide", nodes);
    }
  }
  if (open == 0 && rest != 1) {
    Fail(ErrorClass::kDims, "nnodes is %d, but the given dims make %d", nodes, nodes / rest);
  }
  const FactorSearch search(rest, open);
  auto factor = search.best().begin();
  for (int& extent : dims) {
    if (extent == 0) extent = *factor++;
  }
}

}  // namespace mpid::lib
