#include "clientlib/env/error_codes.h"

#include <algorithm>
#include <map>
#include <optional>

#include "clientlib/core/error.h"
#include "clientlib/env/error_texts.h"

namespace mpid::lib {
namespace {

// Above MPI_ERR_LASTCODE in every ABI.
constexpr int kFirstAdded = 1 << 30;

struct Added {
  ErrorClass error_class;  // A class is its own.
  std::optional<std::string> text;
};

// Never destroyed: programs call MPI from their exit handlers.
std::map<ErrorClass, Added>& AddedCodes() {
  static auto& codes = *new std::map<ErrorClass, Added>;
  return codes;
}
std::map<ErrorClass, std::string>& LatestErrors() {
  static auto& messages = *new std::map<ErrorClass, std::string>;
  return messages;
}

bool IsPredefined(ErrorClass code) { return static_cast<unsigned>(code) < kErrorClassCount; }

Added& FindAdded(ErrorClass code) {
  if (IsPredefined(code)) Fail(ErrorClass::kArg, "a predefined error class cannot be changed");
  const auto found = AddedCodes().find(code);
  if (found == AddedCodes().end()) {
    Fail(ErrorClass::kArg, "%d is not an error code or class", static_cast<int>(code));
  }
  return found->second;
}

ErrorClass Add(std::optional<ErrorClass> error_class) {
  const int last = LastUsedCode();
  if (last == INT32_MAX) Fail(ErrorClass::kOther, "no error code is left to add");
  const auto code = static_cast<ErrorClass>(last + 1);
  AddedCodes()[code] = {error_class.value_or(code)};
  LastUsedCode() = last + 1;
  return code;
}

void Remove(ErrorClass code) {
  if (FindAdded(code).text) {
    Fail(ErrorClass::kOther, "%d still has a string: call MPI_Remove_error_string first",
         static_cast<int>(code));
  }
  AddedCodes().erase(code);
  LastUsedCode() =
      AddedCodes().empty() ? kFirstAdded - 1 : static_cast<int>(AddedCodes().rbegin()->first);
}

}  // namespace

ErrorClass ClassOf(ErrorClass code) {
  return IsPredefined(code) ? code : FindAdded(code).error_class;
}

std::string ErrorString(ErrorClass code) {
  if (!IsPredefined(code)) return FindAdded(code).text.value_or("");
  const auto latest = LatestErrors().find(code);
  return latest == LatestErrors().end() ? Describe(code)
                                        : Describe(code) + "; last from " + latest->second;
}

std::string Describe(ErrorClass code) {
  if (IsPredefined(code)) return ErrorText(code);
  const auto found = AddedCodes().find(code);
  return found != AddedCodes().end() && found->second.text ? *found->second.text
                                                           : "an error of the program's own";
}

void RememberError(ErrorClass code, const std::string& message) {
  if (IsPredefined(code)) LatestErrors()[code] = message;
}

ErrorClass AddErrorClass() { return Add(std::nullopt); }

ErrorClass AddErrorCode(ErrorClass error_class) {
  if (ClassOf(error_class) != error_class) {
    Fail(ErrorClass::kArg, "errorclass is %d, which is a code and not a class",
         static_cast<int>(error_class));
  }
  return Add(error_class);
}

void AddErrorString(ErrorClass code, std::string_view text, size_t limit) {
  if (text.size() > limit) {
    Fail(ErrorClass::kArg, "string has %zu characters; the limit is %zu", text.size(), limit);
  }
  FindAdded(code).text = text;
}

void RemoveErrorClass(ErrorClass error_class) {
  if (FindAdded(error_class).error_class != error_class) {
    Fail(ErrorClass::kArg, "errorclass is %d, which is a code and not a class",
         static_cast<int>(error_class));
  }
  const auto members = std::count_if(AddedCodes().begin(), AddedCodes().end(), [&](auto& each) {
    return each.second.error_class == error_class;
  });
  if (members > 1) {
    Fail(ErrorClass::kOther, "the class still has codes: call MPI_Remove_error_code first");
  }
  Remove(error_class);
}

void RemoveErrorCode(ErrorClass code) {
  if (FindAdded(code).error_class == code) {
    Fail(ErrorClass::kArg, "errorcode is %d, which is a class", static_cast<int>(code));
  }
  Remove(code);
}

void RemoveErrorString(ErrorClass code) {
  std::optional<std::string>& text = FindAdded(code).text;
  if (!text) Fail(ErrorClass::kOther, "%d has no string to remove", static_cast<int>(code));
  text.reset();
}

int& LastUsedCode() {
  static int last = kFirstAdded - 1;
  return last;
}

}  // namespace mpid::lib
