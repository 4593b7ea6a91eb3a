#include "clientlib/topo/dims.h"

#include <algorithm>
#include <cstdint>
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

// Tries the lists of factors in lexicographic order, so that of equally good ones it keeps the most
// even.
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
  void Extend(int rest, int places) {
    if (rest == 1) {
      const int spread = chosen_.front() - (places == 0 ? chosen_.back() : 1);
      if (spread < best_spread_) {
        best_spread_ = spread;
        best_ = chosen_;
      }
      return;
    }
    for (const int factor : divisors_) {
      if (factor > rest || (!chosen_.empty() && factor > chosen_.back())) break;
      if (rest % factor != 0 || !PowerReaches(factor, places, rest)) continue;
      // To do better, every later factor must be at least this.
      const int64_t least = int64_t{chosen_.empty() ? factor : chosen_.front()} - best_spread_ + 1;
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
