// Ends the sends that nobody will ever receive, so that finalizing need not wait for them.
//
// A rank closes its endpoint when it will post nothing more. A send that is still unmatched when
// both of its endpoints have closed ends as cancelled. Neither alone is enough: the receiver of a
// rank that has closed may come later, and a rank that still waits for a send to one that has
// closed is deadlocked, which its user should hear of.
#pragma once

#include "ops/endpoint/actor.h"

namespace mpid::ops {

void CloseEndpoint(Actor& actor);

}  // namespace mpid::ops
