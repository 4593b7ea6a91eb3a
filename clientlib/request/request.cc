#include "clientlib/request/request.h"

#include <algorithm>
#include <vector>

#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"
#include "ops/engine/valgrind.h"

namespace mpid::lib {
namespace {

std::vector<RefPtr<Request>>& Abandoned() {
  static auto& requests = *new std::vector<RefPtr<Request>>;
  return requests;
}

void DropComplete() {
  std::erase_if(Abandoned(), [](const RefPtr<Request>& request) { return request->IsComplete(); });
}

void WaitFor(Request& request) {
  Driver().WaitUntil([&request] { return request.IsComplete(); },
                     [&request](ops::WaitRecord& record) { request.Show(record); });
}

void AwaitAbandoned(bool receives) {
  // A copy, since other threads may add to the list during a wait.
  for (const RefPtr<Request>& request : std::vector(Abandoned())) {
    if (request->IsReceive() != receives || request->NeedsOtherCalls()) continue;
    if (receives && !request->IsComplete()) request->Cancel();
    WaitFor(*request);
  }
  DropComplete();
}

}  // namespace

void Request::Start() {
  if (!persistent_ || active_) {
    FailOn(source(), ErrorClass::kRequest, "request is %s; it must be persistent and inactive",
           persistent_ ? "active already" : "not persistent");
  }
  OnStart();
  if (label_) label_->SetOperation(awaited_);
  active_ = true;
}

void Request::Cancel() {
  FailOn(source(), ErrorClass::kRequest,
         "request is not a send, a receive or a generalized request, so it cannot be cancelled");
}

void Request::OnFree() {
  // Nobody will ask how much it has received.
  if (ops::valgrind::running && active_ && awaited_ != nullptr && IsReceive()) {
    ops::valgrind::NoteWritten(awaited_->buffer, 0, awaited_->buffer.bytes);
  }
  if (active_ && !IsComplete()) Abandon(this);
}

ops::WaitRecord::Item* Request::Show(ops::WaitRecord& record) const {
  ops::WaitRecord::Item* item = record.Add(awaited_);
  if (item != nullptr && label_) item->request = shm::RefTo(&label_->content());
  return item;
}

void Request::SetName(std::string_view name) {
  if (!label_) label_ = std::make_unique<Label>();
  label_->SetName(name);
  label_->SetOperation(awaited_);
}

void Await(Request& request, Status& status) {
  WaitFor(request);
  request.Describe(status);
  request.Conclude();
}

void Abandon(RefPtr<Request> request) {
  std::vector<RefPtr<Request>>& abandoned = Abandoned();
  if (abandoned.size() == abandoned.capacity()) {
    // A program that frees all its requests never waits, so nothing else would advance them.
    Driver().CatchUp();
    DropComplete();
    abandoned.reserve(std::max<size_t>(16, 2 * abandoned.size()));
  }
  abandoned.push_back(std::move(request));
}

void FinishPendingRequests() { AwaitAbandoned(false); }
void CancelAbandonedReceives() { AwaitAbandoned(true); }

Message* Message::Named(Name name) {
  static auto* const no_process = new Message(name);
  return no_process;
}

}  // namespace mpid::lib
