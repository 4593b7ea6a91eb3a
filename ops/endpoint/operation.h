// Something that a rank has asked the engine to do. The rank fills it in and posts it; from then
// until `done` only the holder of its baton touches it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "ops/buffer.h"
#include "ops/names.h"
#include "ops/protocol.h"
#include "shm/chain.h"
#include "shm/ref.h"

namespace mpid::ops {

struct Access;
struct Link;
struct Message;
struct Schedule;
struct Step;

enum class OperationKind : uint8_t {
  kSend,
  kSynchronousSend,
  kReceive,
  kProbe,
  kSchedule,
  kAccess,
  kBan,      // As Troubles::AddBan. It ends at once.
  kClose,    // The rank is finalizing: see ops/p2p/closing.h. It ends at once.
  kReopen,   // A session has begun after that. It ends at once.
  kRelieve,  // The rank has nothing to do: see ops/p2p/relief.h. It ends at once.
  kLoss,     // The engine's own: see ops/engine/faults.h.
  kTurns,    // The engine's own: see Actor::AwaitTurn.
};

// What went wrong with an operation, in order of gravity.
enum class Fault : uint8_t {
  kNone,
  kShort,       // A step of a schedule got less than it expected.
  kTruncated,   // The message was longer than the receive's buffer.
  kRefused,     // A window's target would not do as it was asked.
  kOutOfRange,  // An access reached outside its window.
  kLost,        // A process that it needs has failed.
  kRevoked,
};

constexpr bool IsInterruption(Fault fault) { return fault >= Fault::kLost; }

enum class Phase : uint8_t {
  kUnmatched,
  kMatched,     // A receive that has yet to choose how the data comes; a send that has its FIN.
  kCopying,     // Straight between the two ranks' memories.
  kPipelining,  // In fragments, through the link.
};

struct ProbeOptions {
  bool waits = false;  // Otherwise it ends at once, with or without a message.
  bool takes = false;  // The message is taken from matching, for a receive that names it.
};

// Where a large message's data is, as its sender says in the RTS.
struct Rendezvous {
  uint64_t send = 0;  // The sender's operation; meaningful on its node only.
  uint64_t bytes = 0;
  uint64_t address = 0;  // As Buffer::address, if the data is one run.
  bool contiguous = false;
  bool in_series = false;  // These two are as in SendFacts.
  bool spares_memory = false;
  bool starved = false;  // It would have been eager, but for credit, memory, or the worker's reach.
  bool lacks_credit = false;
  Space space = Space::kRank;
};

// NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): each path sets the fields that it reads.
struct Operation {
  // Unlike a constructor this clears no links, which would take five lines for every message.
  static Operation& In(void* block) {
    auto* operation = static_cast<Operation*>(block);
    operation->done.store(false, std::memory_order_relaxed);  // Posting publishes it.
    return *operation;
  }

  // Pairs with the store in Actor::Complete.
  bool IsDone() const { return done.load(std::memory_order_acquire); }

  bool IsSend() const {
    return kind == OperationKind::kSend || kind == OperationKind::kSynchronousSend;
  }

  void PrepareSend(ProcessId to, const MatchKey& send_key, const Buffer& data, bool synchronous) {
    Prepare(synchronous ? OperationKind::kSynchronousSend : OperationKind::kSend);
    peer = to;
    key = send_key;
    buffer = data;
  }
  // Here and for a probe, `from` is the pattern's source, whose loss ends the wait; or nobody.
  void PrepareReceive(const MatchKey& pattern, const Buffer& into, ProcessId from = {}) {
    Prepare(OperationKind::kReceive);
    peer = from;
    // Field by field: a wide load of what the caller has just stored in parts would stall.
    key.context = pattern.context;
    key.tag = pattern.tag;
    key.source = pattern.source;
    buffer.address = into.address;
    buffer.bytes = into.bytes;
    buffer.layout = into.layout;
    buffer.space = into.space;
  }
  void PrepareProbe(const MatchKey& pattern, ProbeOptions options, ProcessId from = {}) {
    Prepare(OperationKind::kProbe);
    peer = from;
    key = pattern;
    buffer = {};
    probe = options;
  }
  void PrepareSchedule(shm::Ref<const Schedule> steps) {
    Prepare(OperationKind::kSchedule);
    key = {};
    peer = {};
    buffer = {};
    schedule = steps;
  }
  void PrepareAccess(ProcessId target, shm::Ref<Access> what) {
    Prepare(OperationKind::kAccess);
    key = {};
    buffer = {};
    peer = target;
    access = what;
  }
  void PrepareBan(Context context, Fault why) {
    Prepare(OperationKind::kBan);
    buffer = {};
    key = {context};
    peer = {};
    ban = why;
  }
  // One that has nothing but its kind.
  void PrepareSignal(OperationKind what) {
    Prepare(what);
    buffer = {};
    key = {};
    peer = {};
  }
  void PrepareLoss(ProcessId process) {
    Prepare(OperationKind::kLoss);
    peer = process;
    queued = false;
  }

  std::atomic<bool> done;
  OperationKind kind;
  Fault fault;
  bool cancelled;
  Phase phase;
  ProbeOptions probe;
  bool found;  // By a probe.
  Fault ban;
  bool hashed;        // Among the posted receives.
  Protocol protocol;  // Of a receive that is not eager.
  // A receive or probe that has matched leaves the message's source and tag here.
  MatchKey key;
  ProcessId peer;
  Buffer buffer;
  uint64_t skip;  // The data starts this far into the buffer's packed bytes.
  // Out of a probe that takes; into a receive that is for that message.
  shm::Ref<Message> message;
  shm::Ref<Operation> parent;  // The schedule that this is a step of.
  shm::Ref<const Step> step;   // Set if a receive reduces what arrives.
  shm::Ref<Operation> next;
  uint64_t order;          // Among posted receives.
  uint64_t message_bytes;  // Of the matched message.
  uint64_t bytes;          // That move: no more than the receive has room for.
  uint64_t moved;

  // Transfers of large messages.
  shm::Ref<Link> link;
  Rendezvous rendezvous;
  uint64_t receive;               // A send's partner; meaningful on the receiver's node only.
  std::atomic<uint64_t> claimed;  // Of a send's bytes, by either side of a CMA copy.
  uint64_t started_at;            // Nanoseconds, if the transfer is being timed.
  uint64_t delivering;            // Of those, the ones spent on fragments.
  std::atomic<uint64_t> stamp;    // While it is UnderWay.
  uint64_t awaited;  // What the peer has still to send: bytes after a CTS, or an access's answers.

  shm::Ref<Access> access;

  // Among the receives that are hashed, and later among the operations that are UnderWay.
  shm::Neighbours<Operation> neighbours;

  // Schedules.
  shm::Ref<const Schedule> schedule;
  uint64_t next_step;
  uint32_t in_flight;  // Sends and receives, or an access's fragments.
  uint32_t receives_in_flight;

  bool shares_core;       // Other work runs during a timed transfer, so `delivering` is counted.
  bool awaits_rank_task;  // It cannot go on. A receive may have many rank tasks, and go on.
  bool queued;            // In the endpoint's list of runnable operations, or running.
  bool is_urgent;         // As UnderWay::Add says.
  uint32_t with_rts;      // Bytes that came with a receive's RTS, and are still to be delivered.

 private:
  void Prepare(OperationKind what) {
    done.store(false, std::memory_order_relaxed);  // Posting publishes it.
    kind = what;
    fault = Fault::kNone;
    cancelled = false;
    phase = Phase::kUnmatched;
    hashed = false;
    skip = 0;
    message = {};
    parent = {};
    step = {};
  }
};
// NOLINTEND(cppcoreguidelines-pro-type-member-init)

}  // namespace mpid::ops
