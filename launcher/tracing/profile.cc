#include "launcher/tracing/profile.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "launcher/common/job_view.h"

namespace mpid::launcher {
namespace {

std::string Seconds(uint64_t nanoseconds) {
  return absl::StrFormat("%.6f", static_cast<double>(nanoseconds) / 1e9);
}

double Ratio(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

}  // namespace

void Profile::Add(const v1::TraceBatch& batch, const std::string& owner,
                  const std::vector<std::string>& functions) {
  for (const v1::CallTotals& added : batch.totals()) {
    if (added.function() == 0) {
      ++ranks_;
      nanoseconds_ += added.nanoseconds();
    } else if (added.function() < functions.size()) {
      Totals& totals = of_function_[functions[added.function()]];
      totals.calls += added.calls();
      totals.nanoseconds += added.nanoseconds();
      totals.bytes += added.bytes();
      nanoseconds_in_mpi_ += added.nanoseconds();
      if (added.nanoseconds() >= totals.most_nanoseconds) {
        totals.most_nanoseconds = added.nanoseconds();
        totals.slowest = owner;
      }
    }
  }
}

std::string Profile::Text() const {
  if (ranks_ == 0) return "profile: no rank has reported an MPI call";
  std::vector<std::pair<std::string, Totals>> sorted(of_function_.begin(), of_function_.end());
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& one, const auto& other) {
    return one.second.nanoseconds > other.second.nanoseconds;
  });
  std::vector<Row> rows = {
      {"CALL", "CALLS", "SECONDS", "SHARE", "US/CALL", "BYTES", "MOST SECONDS", "IN"}};
  for (const auto& [function, totals] : sorted) {
    rows.push_back({function, absl::StrCat(totals.calls), Seconds(totals.nanoseconds),
                    absl::StrFormat("%.1f%%", 100 * Ratio(totals.nanoseconds, nanoseconds_)),
                    absl::StrFormat("%.2f", Ratio(totals.nanoseconds, totals.calls) / 1000),
                    absl::StrCat(totals.bytes), Seconds(totals.most_nanoseconds), totals.slowest});
  }
  std::string table = Table(std::move(rows));
  table.pop_back();
  return absl::StrFormat("profile of %d rank%s: %s s in all, %.1f%% of it in MPI\n%s", ranks_,
                         ranks_ == 1 ? "" : "s", Seconds(nanoseconds_),
                         100 * Ratio(nanoseconds_in_mpi_, nanoseconds_), table);
}

}  // namespace mpid::launcher
