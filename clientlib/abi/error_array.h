#pragma once

#include <algorithm>
#include <cstdint>

#include "clientlib/abi/values.h"

namespace mpid::lib::abi {

// What fills a spawn's array_of_errcodes, which may be MPI_ERRCODES_IGNORE.
inline auto ErrorFiller(int* codes) {
  return [codes](int64_t count, ErrorClass error) {
    if (codes != MPI_ERRCODES_IGNORE) std::fill_n(codes, count, WriteEnum(error));
  };
}

}  // namespace mpid::lib::abi
