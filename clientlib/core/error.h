// How the typed layer reports errors: it throws, which costs nothing until it happens. The entry
// point catches the error, adds the call and the rank, and runs the error handler.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "clientlib/core/constants.h"
#include "clientlib/core/errhandler.h"
#include "clientlib/core/object.h"

namespace mpid::lib {

class Error : public std::exception {
 public:
  Error(ErrorClass code, std::string message, RefPtr<ErrorSource> source = {})
      : code_(code), message_(std::move(message)), source_(std::move(source)) {}

  ErrorClass code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }
  // Whose handler runs. If null, that of the call's communicator or session.
  ErrorSource* source() const { return source_.get(); }

 private:
  ErrorClass code_;
  std::string message_;
  RefPtr<ErrorSource> source_;
};

// Throws an Error. The message names the argument and says what was expected.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void Fail(ErrorClass code, const char* format,
                                                             ...);
// The same for an error that belongs to `source`, such as a request's communicator.
[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void FailOn(ErrorSource* source, ErrorClass code,
                                                               const char* format, ...);

}  // namespace mpid::lib
