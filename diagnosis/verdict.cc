#include "diagnosis/verdict.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace mpid::diagnosis {
namespace {

constexpr std::array<std::string_view, 6> kCallsToOutside = {
    "MPI_Comm_accept", "MPI_Comm_connect",        "MPI_Comm_join",
    "MPI_Comm_spawn",  "MPI_Comm_spawn_multiple", "MPIL_Spawn"};

bool IsForOutside(const v1::Wait& wait) {
  return std::count(kCallsToOutside.begin(), kCallsToOutside.end(), wait.call()) != 0 ||
         wait.more_with_other_job() ||
         std::any_of(wait.operations().begin(), wait.operations().end(),
                     [](const v1::Operation& operation) { return operation.other_job(); });
}

// A node that is lost lists no crossings, and what was sent to it never arrives.
bool HasBytesOnTheWire(const v1::Findings& waits) {
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> sent;
  std::set<uint32_t> listing;
  for (const v1::NodeFindings& node : waits.nodes()) {
    if (!node.crossings().empty()) listing.insert(node.node());
  }
  for (const v1::NodeFindings& node : waits.nodes()) {
    for (const v1::Crossing& crossing : node.crossings()) {
      if (!listing.contains(crossing.node())) continue;
      sent[{node.node(), crossing.node()}] += crossing.sent();
      sent[{crossing.node(), node.node()}] -= crossing.received();
    }
  }
  return std::any_of(sent.begin(), sent.end(), [](const auto& pair) { return pair.second != 0; });
}

}  // namespace

bool IsStalled(const v1::NodeFindings& node) {
  return std::all_of(node.ranks().begin(), node.ranks().end(), [](const v1::RankFindings& rank) {
    return rank.stalled() || rank.state() == v1::RANK_STATE_EXITED;
  });
}

Verdict Judge(const v1::Findings& waits) {
  bool any_waits = false;
  bool open = false;
  bool other_threads = false;
  bool settled = !HasBytesOnTheWire(waits);
  for (const v1::NodeFindings& node : waits.nodes()) {
    if (!IsStalled(node)) return Verdict::kRunning;
    settled = settled && node.error().empty() && node.at_rest();
    for (const v1::RankFindings& rank : node.ranks()) {
      any_waits = any_waits || rank.stalled();
      open = open || std::any_of(rank.waits().begin(), rank.waits().end(), IsForOutside);
      other_threads = other_threads || rank.other_threads();
    }
  }
  if (open) return Verdict::kOpen;
  if (!settled) return Verdict::kUnsettled;
  if (!any_waits) return Verdict::kRunning;
  return other_threads ? Verdict::kSuspected : Verdict::kDeadlock;
}

uint64_t MotionOf(const v1::Findings& waits) {
  uint64_t motion = 0;
  for (const v1::NodeFindings& node : waits.nodes()) motion += node.motion();
  return motion;
}

}  // namespace mpid::diagnosis
