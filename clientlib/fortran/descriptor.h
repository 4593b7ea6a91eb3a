// A choice buffer of mpi_f08, which is TYPE(*), DIMENSION(..).
#pragma once

#include <cstddef>
#include <cstdint>

namespace mpid::fortran {

// gfortran's own descriptor, as it has been since version 8. ISO_Fortran_binding.h's is for BIND(C)
// procedures, and the standard's names for tools to wrap are of procedures that are not.
struct Descriptor {
  struct Dimension {
    ptrdiff_t extent() const { return upper - lower + 1; }  // -1 for an assumed size.

    ptrdiff_t stride;  // In spans.
    ptrdiff_t lower;
    ptrdiff_t upper;
  };

  bool IsContiguous() const {
    bool packed = rank == 0 || span == element_size;
    ptrdiff_t elements = 1;
    for (int i = 0; i < rank; ++i) {
      const ptrdiff_t extent = dimensions[i].extent();
      if (extent <= 0) return true;
      if (extent > 1 && dimensions[i].stride != elements) packed = false;
      elements *= extent;
    }
    return packed || elements == 1 || element_size == 0;
  }

  char* first;
  ptrdiff_t offset;
  ptrdiff_t element_size;
  int32_t version;
  int8_t rank;
  int8_t type;
  int16_t attribute;
  ptrdiff_t span;
  Dimension dimensions[15];  // Only `rank` of them exist.
};

}  // namespace mpid::fortran
