// Starting and ending the world model. Sessions start and end in the same way.
#pragma once

#include "clientlib/core/constants.h"
#include "clientlib/core/errhandler.h"

namespace mpid::lib {

// Every level is provided as it is asked for.
void Init(ThreadLevel level);
void Finalize();

ThreadLevel QueryThread();
bool IsThreadMain();

// Joins the job, if this is the first model to start.
void BeginModel(ThreadLevel level);
// After the last one has ended, the process may exit.
void EndModel(const ErrorSource* session = nullptr);

}  // namespace mpid::lib
