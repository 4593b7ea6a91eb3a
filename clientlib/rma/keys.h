// The keys by which this rank's node reaches a window's parts on other nodes through RDMA. Each is
// borrowed beside the first long put or get that could have used it, so nothing waits for one.
#pragma once

#include <map>

#include "clientlib/core/object.h"
#include "ops/rma/access.h"

namespace mpid::lib {

class AccessRequest;
class Window;

class Keys {
 public:
  explicit Keys(Window& window);
  ~Keys();

  // Null if the access is not one for RDMA, or if its target has lent no key so far.
  shm::Ref<const ops::WindowKey> For(int target, const ops::Access& access);
  bool any_used() const { return any_used_; }
  // Before the targets free their memory. No access may still use one.
  void ReturnAll();

 private:
  Window& window_;
  std::map<int, RefPtr<AccessRequest>> loans_;  // By target.
  bool any_used_ = false;
};

}  // namespace mpid::lib
