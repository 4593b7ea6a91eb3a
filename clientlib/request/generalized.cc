#include "clientlib/request/generalized.h"

#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {
namespace {

template <typename Function, typename... Args>
void Call(const char* name, const Function& function, Args&&... args) {
  if (!function) return;
  const ErrorClass result = function(std::forward<Args>(args)...);
  if (result != ErrorClass::kSuccess) Fail(result, "the request's %s failed", name);
}

class GeneralizedRequest final : public Request {
 public:
  GeneralizedRequest(GrequestQueryFunction query, GrequestFreeFunction free,
                     GrequestCancelFunction cancel, void* state)
      : Request({}), query_(query), free_(free), cancel_(cancel), state_(state) {}

  void Complete() {
    if (complete_) Fail(ErrorClass::kRequest, "request is complete already");
    const RefPtr<Request> held = this;
    complete_ = true;
    DropHandle(kKind);
    Driver().WakeOtherThreads();
    if (freed_) OnConclude();
  }

  void Describe(Status& status) override { Call("query_fn", query_, state_, status); }
  void Cancel() override { Call("cancel_fn", cancel_, state_, complete_); }
  void OnFree() override {
    freed_ = true;
    if (complete_) OnConclude();
  }

 private:
  bool PollComplete() override { return complete_; }
  void OnConclude() override { Call("free_fn", free_, state_); }

  GrequestQueryFunction query_;
  GrequestFreeFunction free_;
  GrequestCancelFunction cancel_;
  void* state_;
  bool complete_ = false;
  bool freed_ = false;
};

}  // namespace

RefPtr<Request> GrequestStart(GrequestQueryFunction query, GrequestFreeFunction free,
                              GrequestCancelFunction cancel, void* extra_state) {
  RefPtr<Request> request = MakeRef<GeneralizedRequest>(query, free, cancel, extra_state);
  // A copy of the handle stays good for MPI_Grequest_complete after MPI_Request_free.
  request->AddHandle(Request::kKind);
  return request;
}

void GrequestComplete(Request& request) {
  auto* generalized = dynamic_cast<GeneralizedRequest*>(&request);
  if (generalized == nullptr) Fail(ErrorClass::kRequest, "request is not a generalized request");
  generalized->Complete();
}

}  // namespace mpid::lib
