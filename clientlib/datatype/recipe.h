// The call that made a datatype, as MPI_Type_get_contents gives it back (MPI 5.0, section 5.1.13).
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"

namespace mpid::lib {

class Datatype;

// Some integers are constants, whose values each ABI chooses.
struct DefaultDarg {};
using RecipeInteger = std::variant<int, Order, Distribution, DefaultDarg>;

struct Recipe {
  Combiner combiner = Combiner::kNamed;
  std::vector<RecipeInteger> integers;
  std::vector<int64_t> addresses;
  std::vector<int64_t> large_counts;
  std::vector<RefPtr<Datatype>> types;
};

}  // namespace mpid::lib
