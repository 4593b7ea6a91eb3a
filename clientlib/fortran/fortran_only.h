// The procedures that have no C function behind them.
#pragma once

#pragma GCC visibility push(default)
extern "C" {

// Only their addresses matter.
void mpi_conversion_fn_null_();
void mpi_conversion_fn_null_c_();

}  // extern "C"
#pragma GCC visibility pop
