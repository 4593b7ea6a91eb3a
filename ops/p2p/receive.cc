#include "ops/p2p/receive.h"
#include "ops/p2p/relief.h"
#include "ops/p2p/transfer.h"

namespace mpid::ops {
namespace {

// `start` is what came with it.
void MatchRts(Actor& actor, Operation& receive, Link& link, const MatchKey& key,
              const Rendezvous& rendezvous, std::span<const std::byte> start) {
  Match(actor, receive, key, rendezvous.bytes);
  receive.link = shm::RefTo(&link);
  receive.rendezvous = rendezvous;
  link.settled.messages += start.empty() ? 1 : 0;  // Or else its refund counts it.
  link.settled.bytes += rendezvous.bytes - start.size();
  if (link.endpoint) {
    // Not now: a nonblocking receive should return, and leave the copy to whoever has time.
    receive.queued = false;
    return actor.MakeRunnable(receive);
  }
  if (!start.empty()) RefundEager(actor, link, start.size());
  // Those behind it would each take a round trip too.
  if (rendezvous.starved) RelieveSenders(actor);
  StartTransfer(actor, receive, start);
}

void AnswerProbe(Actor& actor, Operation& probe, Message& message) {
  probe.found = true;
  probe.key = message.key;
  probe.message_bytes = message.rendezvous.bytes;
  if (probe.probe.takes) {
    actor.endpoint().unexpected.Remove(message);
    probe.message = shm::RefTo(&message);
  }
  actor.Complete(probe);
}

[[gnu::noinline]] void Keep(Actor& actor, Message& message) {
  Endpoint& endpoint = actor.endpoint();
  ++message.link->holds;
  if (endpoint.troubles.any()) [[unlikely]] {
    if (message.eager && endpoint.troubles.BanOn(message.key.context) != Fault::kNone) {
      return Discard(actor, message);
    }
  }
  endpoint.unexpected.Add(message);
  while (Operation* probe = endpoint.probes.Take(
             [&message](const Operation& waiting) { return Fits(waiting.key, message.key); })) {
    const bool takes = probe->probe.takes;
    AnswerProbe(actor, *probe, message);
    if (takes) return;
  }
}

}  // namespace

[[gnu::flatten]] void StartReceiveAmongUnexpected(Actor& actor, Operation& receive) {
  Endpoint& endpoint = actor.endpoint();
  Message* message = receive.message ? receive.message.get() : nullptr;
  if (message == nullptr) {
    message = actor.FindUnexpected(receive.key);
    if (message == nullptr) return endpoint.posted.Add(receive);
    endpoint.unexpected.Remove(*message);
  }
  if (message->eager) {
    MatchEager(actor, receive, *message->link, message->key,
               {message->data(), message->rendezvous.bytes});
  } else {
    MatchRts(actor, receive, *message->link, message->key, message->rendezvous,
             {message->data(), message->with_rts});
  }
  message->FreeTo(actor.pool());
}

void CancelReceive(Actor& actor, Operation& receive) {
  Endpoint& endpoint = actor.endpoint();
  const bool waiting =
      receive.kind == OperationKind::kProbe
          ? endpoint.probes.Remove(receive)
          : receive.phase == Phase::kUnmatched && endpoint.posted.Remove(actor.pool(), receive);
  if (!waiting) return;
  receive.cancelled = true;
  actor.Complete(receive);
}

void StartProbe(Actor& actor, Operation& probe) {
  if (Message* message = actor.FindUnexpected(probe.key)) {
    AnswerProbe(actor, probe, *message);
  } else if (probe.probe.waits) {
    actor.endpoint().probes.Append(probe);
  } else {
    RelieveSenders(actor);
    probe.found = false;
    actor.Complete(probe);
  }
}

void Discard(Actor& actor, Message& message) {
  if (message.eager) RefundEager(actor, *message.link, message.rendezvous.bytes);
  if (message.with_rts != 0) RefundEager(actor, *message.link, message.with_rts);
  message.FreeTo(actor.pool());
}

void OnEagerOutOfTurn(Actor& actor, Link& link, const EagerRecord& record) {
  const MatchKey key = record.key();
  const std::span<const std::byte> data = Payload(record);
  if (Operation* receive = actor.endpoint().posted.Take(actor.pool(), key)) {
    return MatchEager(actor, *receive, link, key, data);
  }
  auto* message = new (actor.pool().Allocate(sizeof(Message) + data.size()))
      Message{.key = key,
              .link = shm::RefTo(&link),
              .rendezvous = {.bytes = data.size()},
              .sent_tag = record.tag,
              .eager = true};
  CopyBytes(message->data(), data.data(), data.size());
  Keep(actor, *message);
}

void OnRts(Actor& actor, Link& link, const RtsRecord& record) {
  const MatchKey key = record.key();
  const std::span<const std::byte> start = Payload(record);
  if (Operation* receive = actor.endpoint().posted.Take(actor.pool(), key)) {
    return MatchRts(actor, *receive, link, key, record.rendezvous, start);
  }
  auto* message = new (actor.pool().Allocate(sizeof(Message) + start.size()))
      Message{.key = key,
              .link = shm::RefTo(&link),
              .rendezvous = record.rendezvous,
              .sent_tag = record.tag,
              .with_rts = static_cast<uint32_t>(start.size())};
  CopyBytes(message->data(), start.data(), start.size());
  Keep(actor, *message);
  if (!record.rendezvous.starved) return;
  link.latest_starved = record.rendezvous.send;
  if (!actor.endpoint().gives_no_more) actor.AskForRelief();
}

void Withdraw(Actor& actor, Message& rts) {
  actor.endpoint().unexpected.Remove(rts);
  SendFin(actor, *rts.link, rts.rendezvous.send, /*cancelled=*/true);
  Discard(actor, rts);
}

void OnCancel(Actor& actor, Link& link, const CancelRecord& record) {
  Message* rts = actor.endpoint().unexpected.FindRts(actor.pool(), shm::RefTo(&link), record.send);
  if (rts == nullptr) return;  // Matched already, so the send completes as usual.
  if (record.once_closed && !actor.endpoint().closed) {
    rts->given_up = true;
  } else {
    Withdraw(actor, *rts);
  }
}

}  // namespace mpid::ops
