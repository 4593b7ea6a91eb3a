// The engine: what the holder of an endpoint's baton can do. The rank and the worker call the same
// functions, from rank_driver.h and worker_driver.h.
#pragma once

#include "ops/endpoint/actor.h"
#include "ops/p2p/receive.h"

namespace mpid::ops {

// `data`, if given, is a copy of a send's bytes that is easier to reach than its buffer.
void Start(Actor& actor, Operation& operation, const Buffer* data = nullptr);
// The same, with no call for the one operation that every small message needs.
inline void StartInline(Actor& actor, Operation& operation) {
  if (operation.kind != OperationKind::kReceive || actor.endpoint().troubles.any()) {
    return Start(actor, operation);
  }
  actor.Begin();
  StartReceive(actor, operation);
}
void Cancel(Actor& actor, Operation& operation);

// Handles a record or a few from each sender, and what was runnable. False if there was nothing.
bool Progress(Actor& actor);

// The rank runs a rank task without the baton, and whoever holds it then hears of that.
void RunRankTask(RankTask& task);
void FinishRankTask(Actor& actor, RankTask& task);

}  // namespace mpid::ops
