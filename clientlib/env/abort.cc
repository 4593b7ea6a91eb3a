#include "clientlib/env/abort.h"

#include <cstdio>
#include <cstdlib>

#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

void Abort(int code, const std::string& reason) {
  // What the program printed last is often the explanation.
  std::fflush(stdout);
  if (RuntimeStarted()) Job().Abort(code, reason);
  if (!reason.empty()) std::fprintf(stderr, "mpid: %s\n", reason.c_str());
  std::_Exit(code);
}

}  // namespace mpid::lib
