#include "clientlib/p2p/receive.h"

#include <utility>

#include "clientlib/p2p/operation_request.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {
namespace {

class PersistentReceive final : public OperationRequest {
 public:
  PersistentReceive(const ops::MatchKey& pattern, const ops::Buffer& into, const Datatype& type,
                    Comm& comm)
      : OperationRequest(&comm, &type, true),
        pattern_(pattern),
        into_(into),
        from_(SenderOf(comm, pattern.source)) {}

 private:
  void OnStart() override {
    operation().PrepareReceive(pattern_, into_, from_);
    Post();
  }

  ops::MatchKey pattern_;
  ops::Buffer into_;
  ops::ProcessId from_;
};

bool IsWatched(int source) { return source == kAnySource && JobSurvives(); }

[[gnu::noinline]] void ReceiveWatched(void* buffer, int64_t count, const Datatype& type, int tag,
                                      Comm& comm, Status& status) {
  Await(*StartReceive(buffer, count, type, kAnySource, tag, comm, WhenSuspended::kGiveUp), status);
}

bool DescribeProbe(const ops::Operation& probe, RefPtr<Message>* matched, Comm& comm,
                   Status& status) {
  CheckInterruption(probe, nullptr);
  if (!probe.found) {
    if (probe.key.source == kAnySource) RequireWildcardsActive(comm);
    Driver().Test([] { return false; });  // A program may do nothing but probe.
    return false;
  }
  status.source = probe.key.source;
  status.tag = static_cast<int>(probe.key.tag);
  status.bytes = static_cast<int64_t>(probe.message_bytes);
  if (matched != nullptr) *matched = MakeRef<Message>(&comm, probe.message);
  return true;
}

}  // namespace

[[gnu::hot, gnu::flatten]] void Receive(void* buffer, int64_t count, const Datatype& type,
                                        int source, int tag, Comm& comm, Status& status) {
  if (source < 0) [[unlikely]] {
    if (IsWatched(source)) return ReceiveWatched(buffer, count, type, tag, comm, status);
    if (source == kProcNull) {
      RequireUnrevoked(comm);
      return DescribeNoProcess(status);
    }
  }
  const RefPtr<const Datatype> held = &type;  // Another thread may free it meanwhile.
  const OwnedOperation receive;
  receive->PrepareReceive(PatternOf(comm, source, tag), type.BufferAt(buffer, count),
                          SenderOf(comm, source));
  PostAndWait(*receive, held.get());
  if (Observer* observer = CallScope::observer()) [[unlikely]] {
    observer->OnConcluded(*receive, held.get());
  }
  DescribeReceive(*receive, status, nullptr);
}

[[gnu::flatten]] RefPtr<Request> StartReceive(void* buffer, int64_t count, const Datatype& type,
                                              int source, int tag, Comm& comm, WhenSuspended when) {
  if (source == kProcNull) return NoProcessRequest(&comm, false);
  RefPtr<OperationRequest> request = MessageRequest::Make(comm, type);
  request->operation().PrepareReceive(PatternOf(comm, source, tag), type.BufferAt(buffer, count),
                                      SenderOf(comm, source));
  request->Post();
  if (IsWatched(source)) [[unlikely]] {
    return WatchWildcard(std::move(request), comm, when);
  }
  return request;
}

RefPtr<Request> InitReceive(void* buffer, int64_t count, const Datatype& type, int source, int tag,
                            Comm& comm) {
  if (source == kProcNull) return NoProcessRequest(&comm, true);
  RefPtr<OperationRequest> request = MakeRef<PersistentReceive>(
      PatternOf(comm, source, tag), type.BufferAt(buffer, count), type, comm);
  if (!IsWatched(source)) return request;
  return WatchWildcard(std::move(request), comm, WhenSuspended::kStayPosted);
}

bool Probe(bool waits, RefPtr<Message>* matched, int source, int tag, Comm& comm, Status& status) {
  if (source == kProcNull) {
    RequireUnrevoked(comm);
    DescribeNoProcess(status);
    if (matched != nullptr) *matched = Message::Named(NamedMessage::kNoProc);
    return true;
  }
  const RefPtr<Comm> held = &comm;
  const ops::ProbeOptions options{.waits = waits, .takes = matched != nullptr};
  if (waits && IsWatched(source)) {
    const RefPtr<OperationRequest> request = MakeRef<OperationRequest>(&comm, nullptr);
    request->operation().PrepareProbe(PatternOf(comm, source, tag), options);
    request->Post();
    Await(*WatchWildcard(request, comm, WhenSuspended::kGiveUp));
    return DescribeProbe(request->operation(), matched, comm, status);
  }
  const OwnedOperation probe;
  probe->PrepareProbe(PatternOf(comm, source, tag), options, SenderOf(comm, source));
  PostAndWait(*probe);
  return DescribeProbe(*probe, matched, comm, status);
}

void DropMatchedMessages() {
  HandleTable::ForEach(Message::kKind, [](Object& object) {
    auto& message = static_cast<Message&>(object);
    if (!message.held()) return;
    const OwnedOperation receive;
    receive->PrepareReceive({}, {});
    receive->message = message.Take();
    PostAndWait(*receive);
  });
}

RefPtr<Request> StartMatchedReceive(void* buffer, int64_t count, const Datatype& type,
                                    HandleVariable<Message> message) {
  if (!message->held()) {
    message.Clear();
    return NoProcessRequest({}, false);
  }
  RefPtr<OperationRequest> request = MakeRef<OperationRequest>(message->comm(), &type);
  request->operation().PrepareReceive({}, type.BufferAt(buffer, count));
  request->operation().message = message->held();
  request->Post();
  message.Clear();
  return request;
}

void MatchedReceive(void* buffer, int64_t count, const Datatype& type,
                    HandleVariable<Message> message, Status& status) {
  Await(*StartMatchedReceive(buffer, count, type, message), status);
}

}  // namespace mpid::lib
