// The object behind an MPI_Request. Each chapter derives its own kinds.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "clientlib/core/errhandler.h"
#include "clientlib/core/object.h"
#include "clientlib/core/status.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/label.h"
#include "ops/endpoint/operation.h"
#include "ops/engine/valgrind.h"

namespace mpid::lib {

// What a complete receive has got.
inline void DescribeMessage(const ops::Operation& receive, Status& status) {
  status.source = receive.key.source;
  status.tag = static_cast<int>(receive.key.tag);
  status.bytes = static_cast<int64_t>(receive.bytes);
}

class Request : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kRequest;

  // Programs make and free these by the million, in batches too large for malloc's quick lists.
  static void* operator new(size_t size) {
    if (size != kUsualSize || spare_ == nullptr) return ::operator new(size);
    return std::exchange(spare_, spare_->next);
  }
  static void operator delete(void* memory, size_t size) {
    if (size != kUsualSize) return ::operator delete(memory);
    spare_ = new (memory) Spare{spare_};
  }
  // Of the kinds for a message and for a kept collective.
  static constexpr size_t kUsualSize = 64;

  bool persistent() const { return persistent_; }
  // Only a persistent request is ever inactive.
  bool active() const { return active_; }
  // Whose handler hears of its errors; may be null.
  ErrorSource* source() const { return source_.get(); }

  // Of an active request. It drives nothing: waiting does.
  bool IsComplete() { return awaited_ != nullptr ? awaited_->IsDone() : PollComplete(); }

  // Whether it is complete, and collecting it takes no more than CollectIfOver and freeing its
  // handle. Those fail nothing, and call nothing that needs the baton free.
  bool IsOverPlainly() const { return CallScope::observer() == nullptr && IsOverUnobserved(); }
  // The same, for whoever has seen that there is no observer.
  bool IsOverUnobserved() const {
    const ops::Operation* awaited = awaited_;
    return plain_ &&
           (awaited == nullptr || (awaited->IsDone() && awaited->fault == ops::Fault::kNone &&
                                   !awaited->cancelled && source_->shared()));
  }
  // If that holds, `store` is given its status, and then only its handle is left to free.
  template <typename Store>
  bool CollectIfOver(bool wants_status, Store store) const {
    if (!IsOverUnobserved()) return false;
    if (!wants_status) return true;
    Status status;
    if (awaited_ != nullptr && awaited_->kind == ops::OperationKind::kReceive)
      DescribeMessage(*awaited_, status);
    store(status);
    return true;
  }
  bool HasLostPeer() const {
    return awaited_ != nullptr && awaited_->IsDone() && awaited_->fault == ops::Fault::kLost;
  }

  // Of a complete request: fills in the status, and throws if the operation has failed. It may be
  // called more than once.
  virtual void Describe(Status& /*status*/) {}
  // Once, when the program learns that the request is complete.
  void Conclude() {
    active_ = !persistent_;
    OnConclude();
  }

  void Start();
  virtual void Cancel();
  // The program is freeing its handle. An operation that is under way must outlive that.
  virtual void OnFree();
  // Whether it waits for a message that may never be sent.
  virtual bool IsReceive() const { return false; }
  // Whether it is something else that may never end, for lack of a call here or in another rank.
  virtual bool NeedsOtherCalls() const { return false; }

  // Adds it to a wait's record. Returns its item there, or null if there is no room.
  virtual ops::WaitRecord::Item* Show(ops::WaitRecord& record) const;
  // Null unless the program has named it.
  const char* name() const { return label_ ? label_->content().name.view().data() : nullptr; }
  void SetName(std::string_view name);

 protected:
  // One that is not persistent is active from the start.
  explicit Request(RefPtr<ErrorSource> source, bool persistent = false)
      : source_(std::move(source)), persistent_(persistent), active_(!persistent) {}

  // Either the request is complete when `operation` is, or PollComplete says when. That runs inside
  // waits, so it may post operations but not wait, or run the program's code.
  void CompleteWith(const ops::Operation* operation) { awaited_ = operation; }
  virtual bool PollComplete() { return true; }

  // For one that is not persistent, and has nothing of its own to describe or conclude unless its
  // operation fails. With an operation it needs a source.
  void MakePlain() { plain_ = !ops::valgrind::running; }

  // For a kind that uses its requests again.
  void set_source(RefPtr<ErrorSource> source) { source_ = std::move(source); }

  virtual void OnStart() {}
  virtual void OnConclude() {}

 private:
  struct Spare {
    Spare* next;
  };
  static inline Spare* spare_ = nullptr;

  const ops::Operation* awaited_ = nullptr;
  RefPtr<ErrorSource> source_;
  std::unique_ptr<Label> label_;
  const bool persistent_;
  bool active_;
  bool plain_ = false;
};

// Waits, and concludes it. For the library's own requests.
void Await(Request& request, Status& status);
inline void Await(Request& request) {
  Status ignored;
  Await(request, ignored);
}

// Keeps a request alive until it is complete, although nobody will wait for it.
void Abandon(RefPtr<Request> request);
// For finalizing. The first waits for the abandoned requests that are sure to end. The second comes
// when no more messages can: it cancels the receives that are left, so that none writes later.
void FinishPendingRequests();
void CancelAbandonedReceives();

// What a matched probe gives.
class Message final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kMessage;
  using Name = NamedMessage;
  static Message* Named(Name name);

  Message(RefPtr<ErrorSource> comm, shm::Ref<ops::Message> held)
      : comm_(std::move(comm)), held_(held) {}

  ErrorSource* comm() const { return comm_.get(); }
  // Null for MPI_MESSAGE_NO_PROC.
  shm::Ref<ops::Message> held() const { return held_; }
  shm::Ref<ops::Message> Take() { return std::exchange(held_, {}); }

 private:
  explicit Message(Name name) : Object(name) {}

  RefPtr<ErrorSource> comm_;
  shm::Ref<ops::Message> held_;
};

}  // namespace mpid::lib
