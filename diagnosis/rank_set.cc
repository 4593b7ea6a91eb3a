#include "diagnosis/rank_set.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace mpid::diagnosis {
namespace {

std::optional<v1::RankRange> ParseRange(absl::string_view text) {
  uint32_t world = 0;
  if (const size_t dot = text.find('.'); dot != absl::string_view::npos) {
    if (!absl::SimpleAtoi(text.substr(0, dot), &world)) return std::nullopt;
    text.remove_prefix(dot + 1);
  }
  const size_t dash = text.find('-');
  uint32_t first = 0;
  uint32_t last = 0;
  if (!absl::SimpleAtoi(text.substr(0, dash), &first) ||
      !absl::SimpleAtoi(dash == absl::string_view::npos ? text : text.substr(dash + 1), &last) ||
      last < first) {
    return std::nullopt;
  }
  v1::RankRange range;
  range.set_world(world);
  range.set_first(first);
  range.set_last(last);
  return range;
}

}  // namespace

std::string NameOf(RankId rank) {
  return rank.world == 0 ? absl::StrCat(rank.rank) : absl::StrCat(rank.world, ".", rank.rank);
}

std::string Ranges(const RankSet& ranks) {
  std::string text;
  for (auto next = ranks.begin(); next != ranks.end();) {
    const RankId first = *next;
    RankId last = first;
    while (++next != ranks.end() && *next == RankId{last.world, last.rank + 1}) last = *next;
    absl::StrAppend(&text, text.empty() ? "" : ",", NameOf(first));
    if (last != first) absl::StrAppend(&text, "-", last.rank);
  }
  return text;
}

std::string Phrase(const RankSet& ranks) {
  return absl::StrCat(ranks.size() == 1 ? "rank " : "ranks ", Ranges(ranks));
}

absl::Status ParseRanks(absl::string_view text, v1::Question& question) {
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    std::optional<v1::RankRange> range = ParseRange(part);
    if (!range) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", text, "' is not a list of ranks, such as 0-3,7"));
    }
    *question.add_ranks() = *std::move(range);
  }
  return absl::OkStatus();
}

bool IsAskedAbout(RankId rank, const v1::Question& question) {
  return question.ranks().empty() || std::any_of(question.ranks().begin(), question.ranks().end(),
                                                 [rank](const v1::RankRange& range) {
                                                   return range.world() == rank.world &&
                                                          range.first() <= rank.rank &&
                                                          rank.rank <= range.last();
                                                 });
}

}  // namespace mpid::diagnosis
