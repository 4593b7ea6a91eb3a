#include "clientlib/core/errhandler.h"

#include <array>

#include "clientlib/core/error.h"

namespace mpid::lib {

Errhandler* Errhandler::Named(Name name) {
  static const std::array<Errhandler*, 3> handlers = {
      new Errhandler(Name::kAreFatal), new Errhandler(Name::kReturn), new Errhandler(Name::kAbort)};
  return handlers[static_cast<size_t>(name)];
}

void Errhandler::RequireServes(HandleKind kind) const {
  if (!predefined() && serves_ != kind) {
    Fail(ErrorClass::kErrhandler, "errhandler was made for a %s, not for a %s", NounFor(serves_),
         NounFor(kind));
  }
}

}  // namespace mpid::lib
