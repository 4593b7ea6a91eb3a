// What every generated entry point uses: its scope, its arguments, and its way out with an error.
#pragma once

#include <exception>
#include <string>
#include <vector>

#include "clientlib/abi/handles.h"
#include "clientlib/abi/statuses.h"
#include "clientlib/abi/values.h"
#include "clientlib/core/error.h"
#include "clientlib/env/phase.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib::abi {

// Keeps an exception for Raise. The handler runs after the `catch` has ended, so that it may throw
// or jump away.
[[gnu::cold]] Error* Capture(const std::exception& exception) noexcept;

// Takes `error`, runs the handler of its source or else of the object named, and gives the code.
// A constructor with no parent names the handler itself.
[[gnu::cold]] int Raise(Error* error, const char* function, HandleKind kind = HandleKind::kComm,
                        uint32_t handle = 0);

// MPI_Comm_call_errhandler and its kin.
void CallErrhandler(ErrorSource& source, ErrorClass code);

}  // namespace mpid::lib::abi
