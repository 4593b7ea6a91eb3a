// A rank's way into the engine. In assisted mode it takes the baton and runs the engine itself; in
// daemon mode it sends commands to the worker. For one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "ops/endpoint/actor.h"
#include "ops/engine/command.h"
#include "ops/engine/engine.h"
#include "ops/p2p/send.h"
#include "shm/wait/home.h"
#include "shm/wait/patience.h"

namespace mpid::ops {

// Lets a rank's other threads use the driver while one of them waits.
struct ThreadLock {
  unsigned (*release)() = nullptr;
  void (*retake)(unsigned) = nullptr;
};

class RankDriver {
 public:
  // Called when the engine fails half way, as when memory runs out. It must not return.
  using Fatal = void (*)(const char* cause);

  RankDriver(const Site& site, Endpoint& endpoint, Fatal fatal);

  // Keeps the baton over several calls. Visits nest.
  class Visit {
   public:
    explicit Visit(RankDriver& driver) : driver_(driver) {
      if (driver_.depth_++ == 0) [[likely]] {
        driver_.Enter();
      }
    }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
      if (--driver_.depth_ == 0) [[likely]] {
        driver_.Leave();
      }
    }

   protected:
    RankDriver& driver_;
  };

  // Sends an eager message, which needs no operation. False if it needs one. Like Post, it throws
  // nothing.
  bool TrySend(ProcessId to, const MatchKey& key, const Buffer& buffer, Sender sender) {
    if (daemon_) return false;
    const Visit visit(*this);
    bool sent = false;
    RunEngine([&] {
      sent = !endpoint_.troubles.any() &&
             TrySendEager(actor_, RankMemory::Own(), actor_.LinkTo(to), key, buffer, sender);
    });
    return sent;
  }

  // After a blocking send. The first since a wait is probably an answer that another node waits
  // for, so a worker that has no core of its own may have this one. Later ones go in batches.
  void LetAnswerLeave() {
    if (has_waited_beside_worker_) [[unlikely]] {
      GiveWayToNetwork();
    }
  }

  void Post(Operation& operation) {
    if (operation.buffer.bytes >= examined_from_) [[unlikely]] {
      Examine(operation);
    }
    if (daemon_) return PostCommand(operation);
    const Visit visit(*this);
    RunEngine([&] { StartInline(actor_, operation); });
  }
  // Of a send, receive or probe. It still has to complete.
  void Cancel(Operation& operation);

  // Does what can be done without waiting, until `done`; returns done().
  template <typename Done>
  bool Test(Done done) {
    if (done()) return true;
    // Programs count on one test to complete what needs no other rank, as it does when assisted.
    if (unsettled_) [[unlikely]] {
      Settle();
      if (endpoint_.rank_tasks.Front() == nullptr && done()) return true;
    }
    {
      const Visit visit(*this);
      for (int round = 0; round < tuning::kMostRounds && Step(); ++round) {
        if (done()) return true;
      }
    }
    if (StarvesSenders()) Signal(OperationKind::kRelieve);
    YieldIfSpinning();
    return done();
  }

  // What a wait is for. A peer comes back to MPI for its own side of a transfer, and is given a
  // while to do so; a passive target has no reason to.
  enum class Awaited : uint8_t { kPeer, kPassiveTarget };

  template <typename Done>
  void WaitUntil(Done done, Awaited awaited = Awaited::kPeer) {
    WaitUntil(
        done, [](WaitRecord& /*record*/) {}, awaited);
  }
  // Before each sleep, `show` says in a record what the wait is for.
  template <typename Done, typename Show>
  void WaitUntil(Done done, Show show, Awaited awaited = Awaited::kPeer) {
    // Also if the worker has done it all, or it would go on doing so.
    if (handed_over_at_ != 0) [[unlikely]] {
      NoteReturn();
    }
    if (done()) return;
    const Attending attending(*this);
    expects_long_message_ = false;
    Wait wait{shm::Patience(core_), awaited};
    while (!done()) {
      if (Step()) {
        wait.patience.Renew();
      } else if ((lock_.release != nullptr || !wait.patience.Spin()) && Pause(wait)) {
        const uint32_t ticket = endpoint_.mailbox.rank_bell.Arm();
        if (done()) break;
        WaitRecord& record = NewRecord();
        show(record);
        Sleep(ticket, wait, record);
      }
    }
  }

  // Handles what has arrived, unless that is the worker's job.
  void CatchUp();
  // Returns when that and all commands so far have been handled, by whomever.
  void Settle();
  // Whether the worker may not have read all commands yet.
  bool unsettled() const { return unsettled_; }

  // Counts a window more or less. While there is one, others' accesses are served at all times.
  void Expose(int change);

  // `tell_worker` is called when a wait has slept for so long that the job may be hanging.
  void OnStall(void (*tell_worker)()) { on_stall_ = tell_worker; }

  // `hear` is called with each notice from the worker, inside a wait or a test.
  void OnNotice(void (*hear)(const Notice&)) { on_notice_ = hear; }
  // As Troubles::AddBan. What it dooms is complete on return, but for sends.
  void Ban(Context context, Fault fault);
  // Whether the rank has finalized, as in ops/p2p/closing.h.
  void SetClosed(bool closed) { Signal(closed ? OperationKind::kClose : OperationKind::kReopen); }

  void ShareBetweenThreads(ThreadLock lock) { lock_ = lock; }
  // For when a thread has itself brought about what another may be waiting for.
  void WakeOtherThreads() const;

  const Site& site() const { return actor_.site(); }
  Endpoint& endpoint() const { return endpoint_; }

 private:
  struct Wait {
    shm::Patience patience;
    Awaited awaited;
    uint64_t next_look = 0;  // For a peer that the worker should stand in for.
    uint64_t first_slept = 0;
    uint64_t stalls_at = 0;
  };

  // The Visit of a wait. In daemon mode it tells the worker that the rank is at hand.
  class Attending : Visit {
   public:
    explicit Attending(RankDriver& driver) : Visit(driver) {
      if (driver_.daemon_) driver_.endpoint_.waiter_count.Arrive();
    }
    ~Attending() {
      if (driver_.daemon_) driver_.Depart();
    }
  };
  void Depart();

  void Enter() {
    if (daemon_) return;
    endpoint_.baton.TakeAsRank();
    // Relaxed: it changes under the baton. A writer that sees it late summons for nothing.
    if (endpoint_.mailbox.adopted.load(std::memory_order_relaxed)) [[unlikely]] {
      endpoint_.mailbox.adopted.store(false, std::memory_order_relaxed);
    }
  }
  void Leave() {
    if (daemon_) return;
    if (endpoint_.HasWork() &&
        (!endpoint_.mailbox.marked.load(std::memory_order_relaxed) || has_network_)) [[unlikely]] {
      return LeaveUnfinished();
    }
    endpoint_.baton.Release();
  }

  template <typename Function>
  void RunEngine(Function function) {
    try {
      function();
    } catch (const std::exception& failure) {
      fatal_(failure.what());
    }
  }

  bool Step() {
    bool advanced = false;
    if (!daemon_) RunEngine([&] { advanced = Progress(actor_); });
    if (endpoint_.rank_tasks.Front() != nullptr) [[unlikely]] {
      return RunOneRankTask();
    }
    return advanced;
  }
  // True when it is time to sleep.
  bool Pause(Wait& wait);
  WaitRecord& NewRecord();
  // Frees the record.
  void Sleep(uint32_t ticket, Wait& wait, WaitRecord& record);
  void SleepOnShow(uint32_t ticket, Wait& wait, WaitRecord& record);
  template <typename Function>
  void WhileOthersRun(Function function);

  void YieldIfSpinning();
  void GiveWayToNetwork();
  template <typename Prepare>
  void RunAtOnce(Prepare prepare);
  void Signal(OperationKind kind);
  // Relaxed: before a sleep, the fence in Doorbell::Arm orders it.
  bool StarvesSenders() const { return endpoint_.starves_senders.load(std::memory_order_relaxed); }
  void LeaveUnfinished();
  void NoteReturn();
  bool RunOneRankTask();
  void Examine(Operation& operation);
  void PostCommand(Operation& operation);
  void SendCommand(CommandKind kind, const void* subject, const Operation* with_data = nullptr);

  Endpoint& endpoint_;
  Actor actor_;
  const Fatal fatal_;
  const bool daemon_;
  const shm::Core core_;
  const uint32_t examined_from_;  // In bytes.
  const bool beside_worker_;      // It may share its core with the worker, but with no rank.
  const bool has_network_;
  bool expects_long_message_ = false;  // From another node, by a receive since the last wait.
  bool has_waited_beside_worker_ = false;
  bool unsettled_ = false;
  uint64_t handed_over_at_ = 0;  // When it last left work to the worker; 0 if it has waited since.
  uint64_t prompt_returns_ = 0;  // Waits in a row that have followed that at once.
  unsigned depth_ = 0;
  ThreadLock lock_;
  shm::Home home_;
  void (*on_stall_)() = nullptr;
  void (*on_notice_)(const Notice&) = nullptr;
  shm::Pool pool_;  // For commands and records of waits. It may draw on the engine's reserve.
};

}  // namespace mpid::ops
