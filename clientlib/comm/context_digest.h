// Makes a context from facts that all members of a new communicator know, such as its parent and
// how many were made from that before. So they agree on it with no communication.
//
// The result is 123 bits of XXH3 in the place of a creator and a counter: among a billion
// communicators, two collide with a probability below 10^-19. One more bit sets it apart from every
// context that NewContext gives.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/names.h"

namespace mpid::lib {

class Group;

class ContextDigest {
 public:
  ContextDigest() = default;
  // Add something before asking for the context.
  explicit ContextDigest(ops::Context parent);

  ContextDigest& Add(uint64_t value);
  ContextDigest& Add(ops::ProcessId process);
  ContextDigest& Add(std::string_view text);
  ContextDigest& Add(const Group& group);

  ops::Context context() const;

 private:
  uint64_t low_ = 0;
  uint64_t high_ = 0;
};

}  // namespace mpid::lib
