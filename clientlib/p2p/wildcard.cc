#include "clientlib/p2p/wildcard.h"

#include <utility>

#include "clientlib/comm/health.h"

namespace mpid::lib {
namespace {

[[noreturn]] void FailSuspended(ErrorSource* source, ErrorClass code) {
  FailOn(source, code,
         "source is MPI_ANY_SOURCE, and a possible sender has failed; call MPIX_Comm_ack_failed to "
         "go on without it");
}

class WildcardRequest final : public Request {
 public:
  WildcardRequest(RefPtr<OperationRequest> inner, Comm& comm, WhenSuspended when)
      : Request(&comm, inner->persistent()),
        inner_(std::move(inner)),
        health_(HealthOf(comm)),
        when_(when) {}

  void Describe(Status& status) override {
    if (!inner_->IsComplete()) FailSuspended(source(), ErrorClass::kProcFailedPending);
    if (gave_up_ && inner_->operation().cancelled) FailSuspended(source(), ErrorClass::kProcFailed);
    inner_->Describe(status);
  }
  void Cancel() override { inner_->Cancel(); }
  void OnFree() override { inner_->OnFree(); }
  bool IsReceive() const override { return true; }
  ops::WaitRecord::Item* Show(ops::WaitRecord& record) const override {
    return inner_->Show(record);
  }

 private:
  bool PollComplete() override {
    if (inner_->IsComplete()) return true;
    if (gave_up_ || !Troubled() || !health_.SuspendsWildcards()) return false;
    Driver().Settle();  // A message that is here already must win.
    if (when_ == WhenSuspended::kGiveUp) {
      gave_up_ = true;
      inner_->Cancel();
      return inner_->IsComplete();
    }
    return inner_->IsComplete() || inner_->operation().phase == ops::Phase::kUnmatched;
  }
  void OnStart() override { inner_->Start(); }
  void OnConclude() override { inner_->Conclude(); }

  const RefPtr<OperationRequest> inner_;
  Health& health_;  // Of the source of errors, which is held.
  const WhenSuspended when_;
  bool gave_up_ = false;
};

}  // namespace

RefPtr<Request> WatchWildcard(RefPtr<OperationRequest> request, Comm& comm, WhenSuspended when) {
  return MakeRef<WildcardRequest>(std::move(request), comm, when);
}

void RequireWildcardsActive(Comm& comm) {
  if (Troubled() && HealthOf(comm).SuspendsWildcards()) {
    FailSuspended(&comm, ErrorClass::kProcFailed);
  }
}

}  // namespace mpid::lib
