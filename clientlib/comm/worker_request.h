// Asks the worker for something: a rank's side of proto/worker_request.h.
#pragma once

#include <string_view>

#include "clientlib/core/constants.h"
#include "proto/worker_request.h"

namespace mpid::lib {

using proto::Words;
using proto::WorkerRequest;

// Waits for the answer, while other threads may call MPI. A refusal is thrown as `error`, with
// `preamble` before its words.
Words AskWorker(WorkerRequest worker_request, Words arguments = {},
                ErrorClass error = ErrorClass::kOther, std::string_view preamble = "");

}  // namespace mpid::lib
