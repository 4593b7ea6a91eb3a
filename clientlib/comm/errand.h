// Asks the worker for something: a rank's side of proto/errand.h.
#pragma once

#include <string_view>

#include "clientlib/core/constants.h"
#include "proto/errand.h"

namespace mpid::lib {

using proto::Errand;
using proto::Words;

// Waits for the answer, while other threads may call MPI. A refusal is thrown as `error`, with
// `preamble` before its words.
Words AskWorker(Errand errand, Words arguments = {}, ErrorClass error = ErrorClass::kOther,
                std::string_view preamble = "");

}  // namespace mpid::lib
