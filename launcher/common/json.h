// What all of mpictl's JSON has in common.
#pragma once

#include <string>

#include "nlohmann/json.hpp"

namespace mpid::launcher {

using Json = nlohmann::ordered_json;

template <typename T>
Json NullIfUnset(const T& value) {
  return value == T() ? Json() : Json(value);
}

// Bytes that are not UTF-8 become U+FFFD.
inline std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace mpid::launcher
