// The procedures that have no C function behind them.
#pragma once

// Exports `function`, which is in the same file, under one more name.
#define ALSO(function, name) \
  [[gnu::alias(#function)]] decltype(function) name  // NOLINT(bugprone-macro-parentheses)

namespace mpid::fortran {

// Whether it is MPI_CONVERSION_FN_NULL.
bool IsNoConversion(const void* procedure);

}  // namespace mpid::fortran
