// Ranks of a job as people write them: "3", or "0-3,7". Rank 2 of the job's first spawn is "1.2".
#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "proto/v1/inspect.pb.h"

namespace mpid::diagnosis {

struct RankId {
  static RankId Of(const v1::Process& process) { return {process.world(), process.rank()}; }
  auto operator<=>(const RankId&) const = default;

  uint32_t world = 0;
  uint32_t rank = 0;
};

using RankSet = std::set<RankId>;

std::string NameOf(RankId rank);
std::string Ranges(const RankSet& ranks);
// "rank 3" or "ranks 0-3,7".
std::string Phrase(const RankSet& ranks);

// Adds what Ranges could have written to the question's ranks.
absl::Status ParseRanks(absl::string_view text, v1::Question& question);
bool IsAskedAbout(RankId rank, const v1::Question& question);

}  // namespace mpid::diagnosis
