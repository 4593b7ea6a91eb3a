#pragma once

#include <string>

namespace mpid::lib {

// Ends the job with the exit status `code`, whether or not this process has joined it. `reason`, if
// any, is shown to the user.
[[noreturn]] void Abort(int code, const std::string& reason);
// Ends only this process.
[[noreturn]] void AbortProcess(int code, const std::string& reason);

// In a job that survives failures it ends only this process, and otherwise the job.
[[noreturn]] void AbortSelf(int code);

}  // namespace mpid::lib
