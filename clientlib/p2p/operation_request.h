// Requests for one send or one receive.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "clientlib/datatype/datatype.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/request/request.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {

// Adds the type to an item of a wait's record, if both are there.
void ShowType(ops::WaitRecord::Item* item, const Datatype* type);

inline void PostAndWait(ops::Operation& operation, const Datatype* type) {
  PostAndWait(operation, [&](ops::WaitRecord& record) { ShowType(record.Add(&operation), type); });
}

class OperationRequest : public Request {
 public:
  // `type` is held for its layout.
  OperationRequest(RefPtr<ErrorSource> comm, RefPtr<const Datatype> type, bool persistent = false)
      : Request(std::move(comm), persistent), type_(std::move(type)) {}

  // Prepare the operation, then post it.
  ops::Operation& operation() const { return *operation_; }
  void Post() { Driver().Post(Awaited()); }
  // For whoever posts it in another way.
  ops::Operation& Awaited() {
    CompleteWith(&*operation_);
    return *operation_;
  }

  void Describe(Status& status) override {
    if (IsReceive()) return DescribeReceive(*operation_, status, source());
    CheckInterruption(*operation_, source());
    status.cancelled = operation_->cancelled;
  }
  void Cancel() override {
    if (active() && !IsComplete()) Driver().Cancel(*operation_);
  }
  bool IsReceive() const override { return operation_->kind == ops::OperationKind::kReceive; }
  ops::WaitRecord::Item* Show(ops::WaitRecord& record) const override {
    ops::WaitRecord::Item* item = Request::Show(record);
    ShowType(item, type_.get());
    return item;
  }

 protected:
  const Datatype* type() const { return type_.get(); }
  void set_type(RefPtr<const Datatype> type) { type_ = std::move(type); }

 private:
  void OnConclude() override {
    if (CallScope::observer() != nullptr) [[unlikely]] {
      TellObserver();
    }
  }
  [[gnu::cold]] void TellObserver();

  OwnedOperation operation_;
  RefPtr<const Datatype> type_;
};

// For an ordinary nonblocking send or receive. Some that the program has finished with are kept
// whole, with their operations and their places among the handles.
class MessageRequest final : public OperationRequest {
 public:
  static RefPtr<MessageRequest> Make(Comm& comm, const Datatype& type) {
    return HasSpare() ? &Reuse(comm, type) : new MessageRequest(comm, type);
  }

  static bool HasSpare() { return spare_count_ != 0; }
  // Takes a spare one, which cannot fail, and gives the program a handle to it.
  static MessageRequest& HandOutSpare(Comm& comm, const Datatype& type, HandleId& handle) {
    MessageRequest& request = Reuse(comm, type);
    handle = request.Reissue(kKind);
    return request;
  }

 private:
  MessageRequest(Comm& comm, const Datatype& type) : OperationRequest(&comm, &type) { MakePlain(); }

  static MessageRequest& Reuse(Comm& comm, const Datatype& type) {
    MessageRequest& request = *spares_[--spare_count_];
    if (request.source() != nullptr || request.type() != nullptr) __builtin_unreachable();
    request.set_source(&comm);
    request.set_type(&type);
    return request;
  }
  void Destroy() override;

  static inline std::array<MessageRequest*, 1024> spares_{};
  static inline size_t spare_count_ = 0;
};
static_assert(sizeof(MessageRequest) == Request::kUsualSize);

namespace internal {
// Null, or the one that FinishedSend gives. It has its place among the handles.
inline Request* finished_send = nullptr;
}  // namespace internal

// For a send that is over before its call returns. All of them share one, until the program begins
// to name requests.
RefPtr<Request> FinishedSend();
void StopSharingFinishedSends();
// For a send to or a receive from MPI_PROC_NULL.
RefPtr<Request> NoProcessRequest(RefPtr<ErrorSource> comm, bool persistent);

}  // namespace mpid::lib
