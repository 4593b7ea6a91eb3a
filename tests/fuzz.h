// What the fuzzers share. Each defines FuzzOne, and states with REQUIRE what any input must leave
// true; the sanitizers see to the rest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#define REQUIRE(condition) \
  ((condition)             \
       ? (void)0           \
       : (fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition), abort()))

namespace mpid {

void FuzzOne(std::string_view input);

// Whether a message is one line that cannot act on a terminal.
template <typename Text>
bool IsPlainLine(const Text& text) {
  return !text.empty() && std::none_of(text.begin(), text.end(),
                                       [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

}  // namespace mpid
