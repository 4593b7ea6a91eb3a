// What error codes mean. The library's own codes are its classes, so programs that compare the two
// work; a program's codes and classes lie above MPI_ERR_LASTCODE.
#pragma once

#include <string>
#include <string_view>

#include "clientlib/core/constants.h"

namespace mpid::lib {

// These two throw for a number that is no code.
ErrorClass ClassOf(ErrorClass code);
// For a predefined class it ends with the latest error of that class, if there was one.
std::string ErrorString(ErrorClass code);

// The plain meaning of any number.
std::string Describe(ErrorClass code);
void RememberError(ErrorClass code, const std::string& message);

ErrorClass AddErrorClass();
ErrorClass AddErrorCode(ErrorClass error_class);
void AddErrorString(ErrorClass code, std::string_view text, size_t limit);
void RemoveErrorClass(ErrorClass error_class);
void RemoveErrorCode(ErrorClass code);
void RemoveErrorString(ErrorClass code);

// The value of MPI_LASTUSEDCODE, which stays current.
int& LastUsedCode();

}  // namespace mpid::lib
