#include "daemon/worker/dynamic/holds.h"

#include <algorithm>

namespace mpid::daemon {
namespace {

// A goodbye comes by another link than the one whose end was noticed; and ranks that have just
// disconnected need a moment to let go.
constexpr std::chrono::milliseconds kGoodbyePatience(500);
// A rank holds its baton for a millisecond before it sleeps.
constexpr std::chrono::milliseconds kPause(2);

}  // namespace

bool Holds::Add(ops::ProcessId rank, uint32_t world, bool connected) {
  const uint32_t job = worlds_.JobOf(world);
  if (job == 0) return false;
  holders_[world][rank] |= connected;
  return !ended_.contains(world) && !ended_.contains(job);
}

void Holds::Remove(ops::ProcessId rank, uint32_t world) {
  const auto found = holders_.find(world);
  if (found == holders_.end()) return;
  found->second.erase(rank);
  if (found->second.empty()) holders_.erase(found);
  ForgetSoon();
}

void Holds::RemoveAll(ops::ProcessId rank) {
  for (auto& [world, ranks] : holders_) ranks.erase(rank);
  std::erase_if(holders_, [](const auto& entry) { return entry.second.empty(); });
  ForgetSoon();
}

void Holds::NoteEnd(uint32_t world_or_job, const std::string& cause) {
  const auto [entry, is_news] = ended_.try_emplace(world_or_job);
  if (cause.empty()) {
    entry->second.reset();
  } else if (is_news) {
    entry->second = loop_.After(kGoodbyePatience, [this, world_or_job, cause] {
      if (IsHeld(world_or_job, /*by_connected=*/true)) on_lost_(world_or_job, cause);
    });
  }
  ForgetSoon();
}

bool Holds::IsHeld(uint32_t world_or_job, bool by_connected) const {
  return std::any_of(holders_.begin(), holders_.end(), [&](const auto& entry) {
    const auto& [world, ranks] = entry;
    return (world == world_or_job || worlds_.JobOf(world) == world_or_job) &&
           std::any_of(ranks.begin(), ranks.end(),
                       [by_connected](const auto& rank) { return rank.second || !by_connected; });
  });
}

void Holds::ForgetSoon() {
  if (!ended_.empty() && !next_try_) next_try_ = loop_.After(kPause, [this] { ForgetUnheld(); });
}

void Holds::ForgetUnheld() {
  next_try_.reset();
  bool hindered = false;
  std::erase_if(ended_, [&](const auto& entry) {
    if (IsHeld(entry.first, /*by_connected=*/false)) return false;
    const bool forgotten = worlds_.Forget(entry.first);
    hindered = hindered || !forgotten;
    return forgotten;
  });
  if (hindered) ForgetSoon();
}

}  // namespace mpid::daemon
