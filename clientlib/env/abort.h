#pragma once

#include <string>

namespace mpid::lib {

// Ends the job with the exit status `code`, whether or not this process has joined it. `reason`, if
// any, is shown to the user.
[[noreturn]] void Abort(int code, const std::string& reason);

}  // namespace mpid::lib
