#include "clientlib/core/info.h"

#include <strings.h>

#include <algorithm>

#include "clientlib/core/error.h"

namespace mpid::lib {

Info* Info::Named(Name name) {
  static auto* const environment = new Info(name);
  return environment;
}

const std::string& Info::KeyAt(int place) const {
  if (static_cast<size_t>(place) >= entries_.size()) {
    Fail(ErrorClass::kArg, "n is %d, but info has %zu keys", place, entries_.size());
  }
  return entries_[place].key;
}

std::optional<std::string_view> Info::Get(std::string_view key) const {
  const size_t place = PlaceOf(key);
  if (place == entries_.size()) return std::nullopt;
  return entries_[place].value;
}

void Info::Set(std::string_view key, std::string_view value) {
  const size_t place = PlaceOf(key);
  if (value.size() > kLongestValue) {
    Fail(ErrorClass::kInfoValue, "value has %zu characters; the limit is %zu", value.size(),
         kLongestValue);
  }
  if (place == entries_.size()) {
    entries_.push_back({std::string(key), std::string(value)});
  } else {
    entries_[place].value = value;
  }
}

void Info::Delete(std::string_view key) {
  const size_t place = PlaceOf(key);
  if (place == entries_.size()) {
    Fail(ErrorClass::kInfoNokey, "info has no key \"%s\"", std::string(key).c_str());
  }
  entries_.erase(entries_.begin() + static_cast<ptrdiff_t>(place));
}

size_t Info::PlaceOf(std::string_view key) const {
  if (key.empty() || key.size() > kLongestKey) {
    Fail(ErrorClass::kInfoKey, "key has %zu characters; it must have 1 to %zu", key.size(),
         kLongestKey);
  }
  size_t place = 0;
  while (place < entries_.size() && entries_[place].key != key) ++place;
  return place;
}

bool EqualIgnoringCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::string SupportedMemoryKinds(std::string_view kinds) {
  std::string supported;
  while (!kinds.empty()) {
    const std::string_view kind = kinds.substr(0, kinds.find(','));
    kinds.remove_prefix(std::min(kind.size() + 1, kinds.size()));
    const std::string_view family = kind.substr(0, kind.find(':'));
    if (family == "mpi" || family == "system")
      supported.append(supported.empty() ? "" : ",") += kind;
  }
  return supported;
}

}  // namespace mpid::lib
