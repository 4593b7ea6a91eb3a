#include "clientlib/p2p/operation_request.h"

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

}  // namespace

RefPtr<Request> FinishedSend() {
  if (finished_send == nullptr) [[unlikely]] {
    finished_send = new IdleRequest({}, false, kAnySource);
    finished_send->Retain();
  }
  return finished_send;
}

RefPtr<Request> NoProcessRequest(RefPtr<ErrorSource> comm, bool persistent) {
  return MakeRef<IdleRequest>(std::move(comm), persistent, kProcNull);
}

}  // namespace mpid::lib
