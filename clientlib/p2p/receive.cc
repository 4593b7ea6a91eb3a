#include "clientlib/p2p/receive.h"

#include "clientlib/p2p/operation_request.h"

namespace mpid::lib {
namespace {

class PersistentReceive final : public OperationRequest {
 public:
  PersistentReceive(const ops::MatchKey& pattern, const ops::Buffer& into, const Datatype& type,
                    Comm& comm)
      : OperationRequest(&comm, &type, true), pattern_(pattern), into_(into) {}

 private:
  void OnStart() override {
    operation().PrepareReceive(pattern_, into_);
    Post();
  }

  ops::MatchKey pattern_;
  ops::Buffer into_;
};

}  // namespace

[[gnu::flatten]] void Receive(void* buffer, int64_t count, const Datatype& type, int source,
                              int tag, Comm& comm, Status& status) {
  if (source == kProcNull) return DescribeNoProcess(status);
  const RefPtr<const Datatype> held = &type;  // Another thread may free it meanwhile.
  const OwnedOperation receive;
  receive->PrepareReceive(PatternOf(comm, source, tag), type.BufferAt(buffer, count));
  PostAndWait(*receive, held.get());
  DescribeReceive(*receive, status, nullptr);
}

[[gnu::flatten]] RefPtr<Request> StartReceive(void* buffer, int64_t count, const Datatype& type,
                                              int source, int tag, Comm& comm) {
  if (source == kProcNull) return NoProcessRequest(&comm, false);
  RefPtr<OperationRequest> request = MakeRef<OperationRequest>(&comm, &type);
  request->operation().PrepareReceive(PatternOf(comm, source, tag), type.BufferAt(buffer, count));
  request->Post();
  return request;
}

RefPtr<Request> InitReceive(void* buffer, int64_t count, const Datatype& type, int source, int tag,
                            Comm& comm) {
  if (source == kProcNull) return NoProcessRequest(&comm, true);
  return MakeRef<PersistentReceive>(PatternOf(comm, source, tag), type.BufferAt(buffer, count),
                                    type, comm);
}

bool Probe(bool waits, RefPtr<Message>* matched, int source, int tag, Comm& comm, Status& status) {
  if (source == kProcNull) {
    DescribeNoProcess(status);
    if (matched != nullptr) *matched = Message::Named(NamedMessage::kNoProc);
    return true;
  }
  const RefPtr<Comm> held = &comm;
  const OwnedOperation probe;
  probe->PrepareProbe(PatternOf(comm, source, tag), {.waits = waits, .takes = matched != nullptr});
  PostAndWait(*probe);
  if (!probe->found) {
    Driver().Test([] { return false; });  // A program may do nothing but probe.
    return false;
  }
  status.source = probe->key.source;
  status.tag = static_cast<int>(probe->key.tag);
  status.bytes = static_cast<int64_t>(probe->message_bytes);
  if (matched != nullptr) *matched = MakeRef<Message>(held, probe->message);
  return true;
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
