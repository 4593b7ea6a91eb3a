#pragma once

#include "clientlib/core/constants.h"

namespace mpid::lib {

// What a predefined class means.
const char* ErrorText(ErrorClass error_class);

}  // namespace mpid::lib
