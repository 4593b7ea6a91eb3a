#include "clientlib/p2p/operation_request.h"

#include "clientlib/datatype/type_id.h"

namespace mpid::lib {
namespace {

class IdleRequest final : public Request {
 public:
  IdleRequest(RefPtr<ErrorSource> comm, bool persistent, int source)
      : Request(std::move(comm), persistent), status_source_(source) {}

  void Describe(Status& status) override { status.source = status_source_; }
  void Cancel() override {}

 private:
  int status_source_;
};

Request* finished_send = nullptr;
bool shares_finished_send = true;

}  // namespace

void ShowType(ops::WaitRecord::Item* item, const Datatype* type) {
  if (item == nullptr || type == nullptr) return;
  item->type_id = TypeId(*type);
  item->type_name.Set(type->name());
}

void OperationRequest::TellObserver() {
  if (!type_ || !operation_->IsDone()) return;
  // The receive of a matched message has needed no context so far.
  if (operation_->message) operation_->key.context = static_cast<Comm*>(source())->context();
  CallScope::observer()->OnConcluded(*operation_, type_.get());
}

void StopSharingFinishedSends() {
  shares_finished_send = false;
  if (finished_send != nullptr) std::exchange(finished_send, nullptr)->Release();
}

RefPtr<Request> FinishedSend() {
  if (finished_send == nullptr) [[unlikely]] {
    if (!shares_finished_send) return MakeRef<IdleRequest>(nullptr, false, kAnySource);
    finished_send = new IdleRequest({}, false, kAnySource);
    finished_send->Retain();
  }
  return finished_send;
}

RefPtr<Request> NoProcessRequest(RefPtr<ErrorSource> comm, bool persistent) {
  return MakeRef<IdleRequest>(std::move(comm), persistent, kProcNull);
}

}  // namespace mpid::lib
