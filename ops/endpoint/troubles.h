// What an endpoint knows to be beyond help: lost processes, revoked communicators, and those whose
// collectives have failed. Nothing is ever forgotten, since no name is used twice.
#pragma once

#include <atomic>
#include <cstdint>

#include "ops/endpoint/key_table.h"
#include "ops/endpoint/operation.h"
#include "ops/names.h"
#include "shm/pool.h"

namespace mpid::ops {

// What a worker tells its endpoints.
struct Notice {
  enum class Kind : uint8_t {
    kLost,
    // A moment after kLost. The collectives that the process had done its part of have ended by
    // now, so the rest are given up.
    kOverdue,
    kRevoked,
  };

  Kind kind{};
  ProcessId process;
  Context context;
};

// Under the baton, except where noted.
class Troubles {
 public:
  // These two are for anybody. Relaxed: whoever acts on it then takes the baton or asks its holder.
  bool any() const { return any_.load(std::memory_order_relaxed); }
  // Rises after an operation has ended with Fault::kLost. Pairs with the store in CountCasualty.
  uint32_t casualties() const { return casualties_.load(std::memory_order_acquire); }

  void CountCasualty() { casualties_.store(casualties() + 1, std::memory_order_release); }

  // Each is false if that was known.
  bool AddLost(shm::Pool& pool, ProcessId process) { return Add(pool, KeyOf(process)); }
  // Fault::kRevoked bans all planes of the context, and Fault::kLost only its collectives.
  bool AddBan(shm::Pool& pool, Context context, Fault fault) {
    return Add(pool, KeyOf(context, fault));
  }

  bool IsLost(ProcessId process) const { return facts_.Find(KeyOf(process)) != nullptr; }
  Fault BanOn(Context context) const {
    if (facts_.Find(KeyOf(context, Fault::kRevoked)) != nullptr) return Fault::kRevoked;
    const bool broken = context.plane() == Plane::kCollective &&
                        facts_.Find(KeyOf(context, Fault::kLost)) != nullptr;
    return broken ? Fault::kLost : Fault::kNone;
  }

 private:
  struct Fact {
    MatchKey key;
    shm::Neighbours<Fact> neighbours;
  };

  static MatchKey KeyOf(ProcessId process) { return {{process}}; }
  static MatchKey KeyOf(Context context, Fault fault) {
    return {context.On(Plane::kPointToPoint), static_cast<int64_t>(fault)};
  }
  bool Add(shm::Pool& pool, const MatchKey& key) {
    if (facts_.Find(key) != nullptr) return false;
    facts_.Append(pool, *pool.New<Fact>(key));
    any_.store(true, std::memory_order_relaxed);
    return true;
  }

  std::atomic<bool> any_{false};
  std::atomic<uint32_t> casualties_{0};
  KeyTable<Fact> facts_;
};

}  // namespace mpid::ops
