#include "ops/engine/worker_driver.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "ops/engine/command.h"
#include "ops/engine/engine.h"
#include "shm/fence.h"
#include "shm/segment.h"
#include "shm/wait/patience.h"

namespace mpid::ops {
namespace {

[[noreturn]] void Refuse(const Actor& actor, const char* fault) {
  throw std::runtime_error("the job's shared memory is corrupt: a command from rank " +
                           std::to_string(actor.endpoint().self.rank) + fault);
}

void Execute(Actor& actor, const Command& command) {
  if (command.subject % alignof(Operation) != 0 || command.subject < shm::kPageSize ||
      command.subject > shm::Segment::Current().size() - shm::kCacheLine) {
    Refuse(actor, " points at nothing");
  }
  switch (static_cast<CommandKind>(command.record.kind())) {
    case CommandKind::kStart:
      return Start(actor, *shm::Ref<Operation>(command.subject));
    case CommandKind::kStartWithData: {
      const Buffer data = Buffer::InSegment(Payload(command).data(), Payload(command).size());
      return Start(actor, *shm::Ref<Operation>(command.subject), &data);
    }
    case CommandKind::kCancel:
      return Cancel(actor, *shm::Ref<Operation>(command.subject));
    case CommandKind::kFinishRankTask:
      return FinishRankTask(actor, *shm::Ref<RankTask>(command.subject));
  }
  Refuse(actor, " is of no known kind");
}

// True if the slice ended before the work did.
bool RunSlice(Actor& actor) {
  Endpoint& endpoint = actor.endpoint();
  for (int round = 0; round < tuning::kBurst && !endpoint.baton.wanted(); ++round) {
    if (const shm::Record* record = endpoint.commands.Front()) {
      Execute(actor, As<Command>(*record));
      endpoint.commands.Pop(*record);
    } else if (!Progress(actor)) {
      return false;
    }
  }
  return true;
}

}  // namespace

WorkerDriver::WorkerDriver(const Site& site, const std::vector<Endpoint*>& endpoints)
    : site_(site), daemon_(site.node().options.daemon_progress) {
  for (Endpoint* endpoint : endpoints) charges_.push_back({endpoint});
}

bool WorkerDriver::Serve() {
  bool served = false;
  for (Charge& charge : charges_) {
    Mailbox& mailbox = charge.endpoint->mailbox;
    const bool summoned = mailbox.AnswerSummons();
    const bool has_more = std::exchange(charge.has_more, false);
    if (summoned || (has_more && mailbox.adopted.load(std::memory_order_relaxed))) {
      Serve(charge);
      served = true;
    }
  }
  return served;
}

void WorkerDriver::Serve(Charge& charge) {
  Endpoint& endpoint = *charge.endpoint;
  Mailbox& mailbox = endpoint.mailbox;
  // Relaxed: whoever sets it then waits for this thread's slice to end.
  if (endpoint.lost.load(std::memory_order_relaxed)) {
    return mailbox.marked.store(false, std::memory_order_relaxed);
  }
  if (!endpoint.baton.TryAsWorker()) {
    // The rank is here, but may leave without having seen what this was about.
    mailbox.marked.store(true, std::memory_order_relaxed);
    return;
  }
  // The flags are relaxed: they change under the baton, and a fence follows where it matters.
  mailbox.marked.store(false, std::memory_order_relaxed);
  bool has_news = false;
  if (!daemon_ && endpoint.sleepers.load(std::memory_order_relaxed) != 0) {
    has_news = !endpoint.runnable.empty() || !mailbox.inbox.Empty();
  } else {
    if (!mailbox.adopted.load(std::memory_order_relaxed)) {
      mailbox.adopted.store(true, std::memory_order_relaxed);
      shm::FullFence();  // Pairs with the one in Inbox::Announce.
    }
    Actor actor = Actor::Worker(site_, endpoint);
    charge.has_more = RunSlice(actor);
    has_news = actor.has_news();
    if (!daemon_ && !charge.has_more && !endpoint.HasWork()) {
      // It is still standing in for as long as the rank's data is leaving.
      endpoint.cells.Reclaim(endpoint.pool);
      if (!endpoint.cells.oldest()) mailbox.adopted.store(false, std::memory_order_relaxed);
    }
  }
  endpoint.baton.Release();
  if (has_news) {
    shm::FullFence();  // Pairs with the one in Doorbell::Arm.
    mailbox.rank_bell.Ring();
  }
}

bool WorkerDriver::HasSummons() const {
  return std::any_of(charges_.begin(), charges_.end(), [](const Charge& charge) {
    // Relaxed: the fence in Doorbell::Arm comes before.
    return charge.has_more || charge.endpoint->mailbox.summoned.load(std::memory_order_relaxed);
  });
}

bool WorkerDriver::HasAdopted() const {
  return std::any_of(charges_.begin(), charges_.end(), [](const Charge& charge) {
    return charge.endpoint->mailbox.adopted.load(std::memory_order_relaxed);
  });
}

bool WorkerDriver::HasMarks() const {
  return std::any_of(charges_.begin(), charges_.end(), [](const Charge& charge) {
    return charge.endpoint->mailbox.marked.load(std::memory_order_relaxed);  // As in HasSummons.
  });
}

bool WorkerDriver::AdoptAbandoned(bool hurried) {
  bool adopted = false;
  for (Charge& charge : charges_) {
    const Endpoint& endpoint = *charge.endpoint;
    if (!endpoint.mailbox.marked.load(std::memory_order_relaxed)) continue;
    const uint32_t visits = endpoint.baton.visits();
    const bool stayed_away = std::exchange(charge.visits_seen, visits) == visits;
    if ((hurried || stayed_away) && !endpoint.baton.held()) {
      Serve(charge);
      adopted = true;
    }
  }
  return adopted;
}

}  // namespace mpid::ops
