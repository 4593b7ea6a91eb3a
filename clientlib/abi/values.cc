#include "clientlib/abi/values.h"

namespace mpid::lib::abi {

void FailNull(const char* name) { Fail(ErrorClass::kArg, "%s is a null pointer", name); }

void FailNegative(ErrorClass code, const char* name, int64_t value) {
  Fail(code, "%s is %ld; it cannot be negative", name, value);
}

void FailRank(ErrorClass code, const char* name, int value, int size) {
  Fail(code, "%s is %d, but the ranks are 0 to %d", name, value, size - 1);
}

ErrorClass ReadError(int code) {
  ErrorClass meaning{};
  if (Decode(code, meaning)) return meaning;
  return IsBelow(code, kErrorClassCount) ? ErrorClass::kUnknown : static_cast<ErrorClass>(code);
}

int StoreString(std::span<char> room, std::string_view text) {
  if (room.empty()) return 0;
  const size_t length = text.copy(room.data(), room.size() - 1);
  room[length] = '\0';
  return static_cast<int>(length);
}

}  // namespace mpid::lib::abi
