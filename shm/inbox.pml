/* Inbox (inbox.h) with its doorbell: a writer publishes records while the reader polls, unlists the
 * lane whenever it likes, and sleeps. The reader must get every record, and the lane must never be
 * on the stack and polled at once.
 *
 * NO_SECOND_LOOK and NO_CLAIM each break Unlist in one way. */

#define RECORDS 3

byte queued;
bool listed, stacked, polled;
bool armed, asleep;

active proctype writer() {
  byte sent;
  bool was_listed;
  do
  :: sent == RECORDS -> break
  :: else ->
     queued++;
     sent++;
     if
     :: !listed ->
        atomic { was_listed = listed; listed = true };
        if :: !was_listed -> atomic { assert(!stacked); stacked = true } :: else fi
     :: else
     fi;
     if :: armed -> atomic { armed = false; asleep = false } :: else fi
  od
}

inline collect() {
  atomic { if :: stacked -> assert(!polled); stacked = false; polled = true :: else fi }
}

active proctype reader() {
  byte received;
  bool was_listed;
  do
  :: received == RECORDS -> break
  :: else ->
     collect();
     if :: polled && queued > 0 -> queued--; received++ :: else fi;
     if
     :: polled ->
        listed = false;
#ifdef NO_SECOND_LOOK
        polled = false
#else
        if
        :: queued == 0 -> polled = false
        :: else ->
           atomic { was_listed = listed; listed = true };
#ifndef NO_CLAIM
           polled = !was_listed
#endif
        fi
#endif
     :: received < RECORDS ->
        armed = true;
        collect();
        if
        :: polled && queued > 0
        :: else -> atomic { asleep = armed }; !asleep
        fi
     :: skip
     fi
  od
}
