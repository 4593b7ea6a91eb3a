#include "clientlib/rma/keys.h"

#include <utility>
#include <vector>

#include "clientlib/rma/traffic.h"
#include "clientlib/rma/window.h"
#include "clientlib/runtime/runtime.h"
#include "tuning/tuning.h"

namespace mpid::lib {
namespace {

ops::WindowKey* KeyOf(const AccessRequest& loan) {
  return reinterpret_cast<ops::WindowKey*>(loan.access().result.origin());
}

}  // namespace

Keys::Keys(Window& window) : window_(window) {}
Keys::~Keys() = default;

// A NIC would not know that a window has been closed after a failure. So the memory must be the
// window's own, which then stays.
shm::Ref<const ops::WindowKey> Keys::For(int target, const ops::Access& access) {
  const Window::Part& part = window_.part(target);
  if (access.target.bytes <= tuning::kLargestBatched || access.target.layout ||
      (access.action != ops::Action::kPut && access.action != ops::Action::kGet) ||
      window_.flavor() != WindowFlavor::kAllocate || part.space != ops::Space::kSegment ||
      JobSurvives()) {
    return {};
  }
  RefPtr<AccessRequest>& loan = loans_[target];
  if (!loan) {
    loan = MakeRef<AccessRequest>(window_, target, ops::Action::kBorrowKey);
    loan->access().result =
        ops::Buffer::InSegment(RankPool().New<ops::WindowKey>(), sizeof(ops::WindowKey));
    loan->Post(window_.comm().peer(target));
  }
  if (!loan->IsComplete() || loan->failed()) return {};
  any_used_ = true;
  return shm::RefTo<const ops::WindowKey>(KeyOf(*loan));
}

void Keys::ReturnAll() {
  std::vector<RefPtr<AccessRequest>> returns;
  for (const auto& [target, loan] : std::exchange(loans_, {})) {
    if (Traffic::Granted(*loan)) {
      returns.push_back(window_.traffic().StartAsking(target, ops::Action::kReturnKey));
    }
    RankPool().Delete(KeyOf(*loan));
  }
  for (const RefPtr<AccessRequest>& request : returns) Traffic::Granted(*request);
}

}  // namespace mpid::lib
