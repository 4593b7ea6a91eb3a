#include "clientlib/env/abort.h"

#include <cstdio>
#include <cstdlib>

#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

void Abort(int code, const std::string& reason) {
  if (RuntimeStarted()) Job().Abort(code, reason);
  AbortProcess(code, reason);
}

void AbortProcess(int code, const std::string& reason) {
  std::fflush(stdout);
  if (!reason.empty()) std::fprintf(stderr, "mpid: %s\n", reason.c_str());
  std::_Exit(code);
}

void AbortSelf(int code) {
  if (!RuntimeStarted() || !Driver().site().node().options.survives) Abort(code, "");
  AbortProcess(code, "");
}

}  // namespace mpid::lib
