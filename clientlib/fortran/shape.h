// Where the bytes of an array section lie. MPI sees them in order, with no gaps between.
#pragma once

#include <cstddef>
#include <vector>

#include "clientlib/fortran/descriptor.h"
#include "clientlib/mpi.h"

namespace mpid::fortran {

class Shape {
 public:
  // Of a section that is not empty.
  explicit Shape(const Descriptor& section);

  ptrdiff_t size() const;
  // The bytes that lie together, between gaps.
  ptrdiff_t run() const { return run_; }

  // To size() bytes at `copy`.
  void Gather(char* copy) const;
  // The reverse, for the bytes that are not as in `original`.
  void Scatter(const char* copy, const char* original) const;

  // A committed datatype for the first `count` items of `type`, whose `extent` divides run().
  MPI_Datatype Describe(MPI_Count count, MPI_Datatype type, MPI_Count extent) const;

 private:
  struct Loop {
    MPI_Count count;
    MPI_Count stride;  // In bytes.
  };

  template <typename Visit>
  void ForEachRun(char* start, size_t depth, Visit& visit) const;

  char* first_;
  ptrdiff_t run_;
  std::vector<Loop> loops_;  // Over runs, the innermost first.
};

}  // namespace mpid::fortran
