#include "clientlib/p2p/send.h"

#include "clientlib/p2p/buffered_send.h"
#include "clientlib/p2p/operation_request.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {
namespace {

// Whether the send is over, so that it needs no operation.
inline bool SendAtOnce(SendMode mode, const ops::Buffer& data, int dest, int tag, Comm& comm,
                       ops::Sender sender = ops::Sender::kGoesOn) {
  if (mode == SendMode::kStandard) [[likely]] {
    return Driver().TrySend(comm.peer(dest), KeyOfSend(comm, tag), data, sender);
  }
  if (mode == SendMode::kSynchronous) return false;
  RequireUnrevoked(comm);
  SendBuffered(data, dest, tag, comm);
  return true;
}

void Prepare(ops::Operation& send, SendMode mode, const ops::Buffer& data, int dest, int tag,
             const Comm& comm) {
  send.PrepareSend(comm.peer(dest), KeyOfSend(comm, tag), data, mode == SendMode::kSynchronous);
}

class PersistentSend final : public OperationRequest {
 public:
  PersistentSend(SendMode mode, const ops::Buffer& data, const Datatype& type, int dest, int tag,
                 Comm& comm)
      : OperationRequest(&comm, &type, true), mode_(mode), data_(data), dest_(dest), tag_(tag) {}

 private:
  void OnStart() override {
    auto& comm = static_cast<Comm&>(*source());
    Prepare(operation(), mode_, data_, dest_, tag_, comm);
    CompleteWith(nullptr);
    if (!SendAtOnce(mode_, data_, dest_, tag_, comm)) Post();
    if (Observer* observer = CallScope::observer()) [[unlikely]] {
      observer->OnSent({&comm, CallNote::Peer::kSentTo, dest_, tag_, type(), data_.bytes});
    }
  }

  SendMode mode_;
  ops::Buffer data_;
  int dest_;
  int tag_;
};

class SendOfCopy final : public OperationRequest {
 public:
  SendOfCopy(const ops::Buffer& data, int dest, int tag, Comm& comm)
      : OperationRequest({}, {}), copy_(data) {
    Prepare(operation(), SendMode::kStandard, copy_.buffer(), dest, tag, comm);
    Post();
  }

 private:
  PackedCopy copy_;
};

}  // namespace

[[gnu::flatten]] void Send(SendMode mode, const void* buffer, int64_t count, const Datatype& type,
                           int dest, int tag, Comm& comm) {
  if (dest == kProcNull) return RequireUnrevoked(comm);
  const ops::Buffer data = type.BufferAt(buffer, count);
  if (SendAtOnce(mode, data, dest, tag, comm, ops::Sender::kWaits)) return;
  const RefPtr<const Datatype> held = &type;  // Another thread may free it meanwhile.
  const OwnedOperation send;
  Prepare(*send, mode, data, dest, tag, comm);
  PostAndWait(*send, held.get());
  CheckInterruption(*send, nullptr);
}

[[gnu::flatten]] RefPtr<Request> StartSend(SendMode mode, const void* buffer, int64_t count,
                                           const Datatype& type, int dest, int tag, Comm& comm) {
  if (dest == kProcNull) return NoProcessRequest(&comm, false);
  const ops::Buffer data = type.BufferAt(buffer, count);
  if (SendAtOnce(mode, data, dest, tag, comm)) return FinishedSend();
  RefPtr<MessageRequest> request = MessageRequest::Make(comm, type);
  Prepare(request->operation(), mode, data, dest, tag, comm);
  request->Post();
  return request;
}

RefPtr<Request> InitSend(SendMode mode, const void* buffer, int64_t count, const Datatype& type,
                         int dest, int tag, Comm& comm) {
  if (dest == kProcNull) return NoProcessRequest(&comm, true);
  return MakeRef<PersistentSend>(mode, type.BufferAt(buffer, count), type, dest, tag, comm);
}

RefPtr<Request> StartSendOfCopy(const ops::Buffer& data, int dest, int tag, Comm& comm) {
  if (SendAtOnce(SendMode::kStandard, data, dest, tag, comm)) return FinishedSend();
  return MakeRef<SendOfCopy>(data, dest, tag, comm);
}

}  // namespace mpid::lib
