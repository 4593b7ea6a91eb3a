#pragma once

#include "clientlib/core/errhandler.h"

namespace mpid::lib {

// The error handler of MPI_FILE_NULL, which new files start with and which hears of errors that
// have no file (MPI 5.0, section 14.7). Never destroyed, for programs' exit handlers.
inline RefPtr<Errhandler>& NullFileErrhandler() {
  static auto& handler = *new RefPtr<Errhandler>(Errhandler::Named(NamedErrhandler::kReturn));
  return handler;
}

}  // namespace mpid::lib
