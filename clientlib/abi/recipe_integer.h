// The values that MPI_Type_get_contents gives for a constructor's integer arguments.
#pragma once

#include <variant>

#include "clientlib/abi/values.h"
#include "clientlib/datatype/recipe.h"

namespace mpid::lib::abi {

inline int WriteRecipeInteger(RecipeInteger integer) {
  if (const auto* plain = std::get_if<int>(&integer)) return *plain;
  if (const auto* order = std::get_if<Order>(&integer)) return WriteEnum(*order);
  if (const auto* distribution = std::get_if<Distribution>(&integer)) {
    return WriteEnum(*distribution);
  }
  return WriteDarg(kDefaultDarg);
}

}  // namespace mpid::lib::abi
