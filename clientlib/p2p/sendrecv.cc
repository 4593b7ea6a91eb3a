#include "clientlib/p2p/sendrecv.h"

#include <utility>

#include "clientlib/p2p/operation_request.h"
#include "clientlib/p2p/receive.h"
#include "clientlib/p2p/send.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib {
namespace {

void DescribeBoth(Request& send, Request& receive, Status& status) {
  receive.Describe(status);
  Status ignored;
  send.Describe(ignored);
}

class Exchange final : public Request {
 public:
  Exchange(Comm& comm, RefPtr<Request> send, RefPtr<Request> receive)
      : Request(&comm), send_(std::move(send)), receive_(std::move(receive)) {}

  void Describe(Status& status) override { DescribeBoth(*send_, *receive_, status); }
  void OnFree() override {
    send_->OnFree();
    receive_->OnFree();
  }

 private:
  bool PollComplete() override { return receive_->IsComplete() && send_->IsComplete(); }
  void OnConclude() override { receive_->Conclude(); }

  RefPtr<Request> send_;
  RefPtr<Request> receive_;
};

// Throws now what the receive would throw once the send is under way.
void CheckReceive(void* buffer, int64_t count, const Datatype& type, int source) {
  if (source != kProcNull) type.BufferAt(buffer, count);
}

}  // namespace

void Sendrecv(const void* sent, int64_t send_count, const Datatype& send_type, int dest,
              int send_tag, void* received, int64_t receive_count, const Datatype& receive_type,
              int source, int receive_tag, Comm& comm, Status& status) {
  CheckReceive(received, receive_count, receive_type, source);
  const ops::RankDriver::Visit visit(Driver());
  const RefPtr<Request> send =
      StartSend(SendMode::kStandard, sent, send_count, send_type, dest, send_tag, comm);
  const RefPtr<Request> receive = StartReceive(received, receive_count, receive_type, source,
                                               receive_tag, comm, WhenSuspended::kGiveUp);
  Driver().WaitUntil([&] { return receive->IsComplete() && send->IsComplete(); },
                     [&](ops::WaitRecord& record) {
                       if (!send->IsComplete()) send->Show(record);
                       if (!receive->IsComplete()) receive->Show(record);
                     });
  if (CallScope::observer() != nullptr) [[unlikely]] {
    receive->Conclude();
  }
  DescribeBoth(*send, *receive, status);
}

RefPtr<Request> Isendrecv(const void* sent, int64_t send_count, const Datatype& send_type, int dest,
                          int send_tag, void* received, int64_t receive_count,
                          const Datatype& receive_type, int source, int receive_tag, Comm& comm) {
  CheckReceive(received, receive_count, receive_type, source);
  RefPtr<Request> send =
      StartSend(SendMode::kStandard, sent, send_count, send_type, dest, send_tag, comm);
  return MakeRef<Exchange>(comm, std::move(send),
                           StartReceive(received, receive_count, receive_type, source, receive_tag,
                                        comm, WhenSuspended::kGiveUp));
}

RefPtr<Request> IsendrecvReplace(void* buffer, int64_t count, const Datatype& type, int dest,
                                 int send_tag, int source, int receive_tag, Comm& comm) {
  RefPtr<Request> send = dest == kProcNull
                             ? FinishedSend()
                             : StartSendOfCopy(type.BufferAt(buffer, count), dest, send_tag, comm);
  return MakeRef<Exchange>(
      comm, std::move(send),
      StartReceive(buffer, count, type, source, receive_tag, comm, WhenSuspended::kGiveUp));
}

void SendrecvReplace(void* buffer, int64_t count, const Datatype& type, int dest, int send_tag,
                     int source, int receive_tag, Comm& comm, Status& status) {
  Await(*IsendrecvReplace(buffer, count, type, dest, send_tag, source, receive_tag, comm), status);
}

}  // namespace mpid::lib
