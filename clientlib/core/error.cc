#include "clientlib/core/error.h"

#include <array>
#include <cstdarg>
#include <cstdio>

namespace mpid::lib {
namespace {

std::string Format(const char* format, va_list arguments) {
  std::array<char, 1024> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return text.data();
}

}  // namespace

void Fail(ErrorClass code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string message = Format(format, arguments);
  va_end(arguments);
  throw Error(code, std::move(message));
}

void FailOn(ErrorSource* source, ErrorClass code, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string message = Format(format, arguments);
  va_end(arguments);
  throw Error(code, std::move(message), source);
}

}  // namespace mpid::lib
