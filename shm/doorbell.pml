/* Doorbell (doorbell.h): two threads sleep on one bell, and two processes ring it. Ringer 0 runs to
 * its end; ringer 1 may stop for good between any two steps. Both sleepers must get ringer 0's
 * work: a lost wake-up shows as an invalid end state.
 *
 * A ringer's store of its work sits in a store buffer until a fence, or until it drains by itself.
 * Each of NO_FENCE, NO_SECOND_LOOK and DISARM_FIRST breaks the protocol in one way. */

#define ARMED 1
#define TURN 2

byte word;
bool buffered, work;
bool asleep[2];

#define MAY_STOP if :: me == 1 -> goto stopped :: skip fi

active proctype memory() {
end: atomic { buffered -> work = true; buffered = false }
}

active [2] proctype sleeper() {
  byte me = _pid - 1;
  byte ticket, rounds;
  do
  :: work -> break
  :: !work && rounds < 4 ->  /* Bounded, or this one-byte word would wrap. */
     rounds++;
     atomic { word = (word + TURN) | ARMED; ticket = word };
#ifndef NO_SECOND_LOOK
     if :: work -> break :: else fi;
#endif
     atomic { asleep[me] = (word == ticket) };
     !asleep[me]
  od
}

active [2] proctype ringer() {
  byte me = _pid - 3;
  byte rung;
  if :: me == 0 -> buffered = true :: else fi;
#ifndef NO_FENCE
  (me == 1 || !buffered);
#endif
  if
  :: word & ARMED ->
     MAY_STOP;
#ifdef DISARM_FIRST
     atomic { word = (word + TURN) & 254; rung = word };
#else
     atomic { word = word + TURN; rung = word };
#endif
     MAY_STOP;
     atomic { asleep[0] = false; asleep[1] = false };
     MAY_STOP;
     atomic { if :: word == rung -> word = word & 254 :: else fi }
  :: else
  fi;
stopped: skip
}
