#include "clientlib/p2p/operation_request.h"

#include "clientlib/datatype/type_id.h"

namespace mpid::lib {
namespace {

class IdleRequest final : public Request {
 public:
  IdleRequest(RefPtr<ErrorSource> comm, bool persistent) : Request(std::move(comm), persistent) {}

  void Describe(Status& status) override { DescribeNoProcess(status); }
  void Cancel() override {}
};

class FinishedSendRequest final : public Request {
 public:
  FinishedSendRequest() : Request({}) { MakePlain(); }

  void Cancel() override {}
};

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

[[gnu::hot]] void MessageRequest::Destroy() {
  set_type({});
  set_source({});
  if (id() == 0 || name() != nullptr || spare_count_ == spares_.size()) [[unlikely]] {
    return Object::Destroy();
  }
  RenewId(kKind);
  spares_[spare_count_++] = this;
}

void StopSharingFinishedSends() {
  shares_finished_send = false;
  if (Request* shared = std::exchange(internal::finished_send, nullptr)) shared->Release();
}

RefPtr<Request> FinishedSend() {
  if (internal::finished_send != nullptr) return internal::finished_send;
  RefPtr<Request> request = MakeRef<FinishedSendRequest>();
  if (shares_finished_send) {
    request->AddHandle(Request::kKind);
    request->DropHandle(Request::kKind);
    request->Retain();
    internal::finished_send = request.get();
  }
  return request;
}

RefPtr<Request> NoProcessRequest(RefPtr<ErrorSource> comm, bool persistent) {
  return MakeRef<IdleRequest>(std::move(comm), persistent);
}

}  // namespace mpid::lib
