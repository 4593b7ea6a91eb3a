/* The baton (baton.h) and the handing over of an endpoint (ops/engine): a rank posts receives, comes
 * and goes, and at last stays away or stops with the baton in hand; a peer sends the messages.
 *
 * Only one process at a time may be in the engine. When all is quiet, the worker is parked, and
 * unless the rank stopped inside MPI every posted receive is complete.
 *
 * NO_MARK, NO_ADOPTION and PARK_BLINDLY each break the protocol in one way. */

#define MESSAGES 2

bool held, wanted;
byte inside;
byte inbox, unexpected, unfinished;
bool marked, adopted, summoned;
bool parked, woken;
bool rank_stopped;

inline ring() { if :: parked -> woken = true :: else fi }

inline progress() {
  atomic {
    inbox--;
    if :: unfinished > 0 -> unfinished-- :: else -> unexpected++ fi
  }
}

active proctype peer() {
  byte sent;
  do
  :: sent == MESSAGES -> break
  :: else ->
     inbox++;
     sent++;
     if :: adopted -> summoned = true; ring() :: else fi
  od
}

active proctype rank() {
  byte posted, visits;
  do
  :: break
  :: visits < MESSAGES + 1 ->
     visits++;
     if
     :: atomic { !held -> held = true }
     :: held -> wanted = true; atomic { !held -> held = true }; wanted = false
     fi;
     atomic { inside++; assert(inside == 1) };
     adopted = false;
     if
     :: posted < MESSAGES ->
        posted++;
        if :: unexpected > 0 -> unexpected-- :: else -> unfinished++ fi
     :: inbox > 0 -> progress()
     :: skip
     :: rank_stopped = true; break
     fi;
#ifndef NO_MARK
     if :: unfinished > 0 && !marked -> marked = true; ring() :: else fi;
#endif
     inside--;
     held = false
  od
}

inline serve() {
  atomic { got = !wanted && !held; held = held || got };
  if
  :: got ->
     atomic { inside++; assert(inside == 1) };
     marked = false;
#ifndef NO_ADOPTION
     adopted = true;
#endif
     do :: inbox > 0 -> progress() :: else -> break od;
     if :: unfinished == 0 -> adopted = false :: else fi;
     inside--;
     held = false
  :: else -> marked = true
  fi
}

active proctype worker() {
  bool got;
  do
  :: atomic { summoned -> summoned = false }; serve()
  :: marked && !held -> serve()  /* The timer. */
  :: !summoned && !marked ->
     parked = true;
#ifndef PARK_BLINDLY
     if :: summoned || marked -> woken = true :: else fi;
#endif
end_parked:
     woken;
     woken = false;
     parked = false
  :: marked && rank_stopped -> break  /* It would look for ever, and never block. */
  od
}

active proctype judge() {
  timeout -> assert(rank_stopped || (unfinished == 0 && parked))
}
