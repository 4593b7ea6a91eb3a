#include "clientlib/fortran/shape.h"

#include <cstring>

namespace mpid::fortran {

Shape::Shape(const Descriptor& section) : first_(section.first), run_(section.element_size) {
  for (int i = 0; i < section.rank; ++i) {
    const Loop loop{section.dimensions[i].extent(), section.dimensions[i].stride * section.span};
    if (loops_.empty() && loop.stride == run_) {
      run_ *= loop.count;
    } else if (loop.count > 1) {
      loops_.push_back(loop);
    }
  }
}

ptrdiff_t Shape::size() const {
  ptrdiff_t bytes = run_;
  for (const Loop& loop : loops_) bytes *= loop.count;
  return bytes;
}

template <typename Visit>
void Shape::ForEachRun(char* start, size_t depth, Visit& visit) const {
  if (depth == 0) return visit(start);
  const Loop& loop = loops_[depth - 1];
  for (MPI_Count i = 0; i < loop.count; ++i) ForEachRun(start + i * loop.stride, depth - 1, visit);
}

void Shape::Gather(char* copy) const {
  auto visit = [&](const char* run) {
    std::memcpy(copy, run, run_);
    copy += run_;
  };
  ForEachRun(first_, loops_.size(), visit);
}

void Shape::Scatter(const char* copy, const char* original) const {
  auto visit = [&](char* run) {
    for (const char* end = run + run_; run != end; ++run, ++copy, ++original) {
      if (*copy != *original) *run = *copy;
    }
  };
  ForEachRun(first_, loops_.size(), visit);
}

// The first `count` items are some whole turns of the outermost loop, then some of the next, and so
// on inwards.
MPI_Datatype Shape::Describe(MPI_Count count, MPI_Datatype type, MPI_Count extent) const {
  std::vector<Loop> loops = {{run_ / extent, extent}};
  loops.insert(loops.end(), loops_.begin(), loops_.end());

  std::vector<MPI_Datatype> made;
  const auto repeat = [&](MPI_Count times, MPI_Count stride, MPI_Datatype part) {
    PMPI_Type_create_hvector_c(times, 1, stride, part, &made.emplace_back());
    return made.back();
  };
  // One turn of each loop, and the items in it.
  std::vector<MPI_Datatype> turns = {type};
  MPI_Count items = 1;
  for (size_t i = 0; i + 1 < loops.size(); ++i) {
    turns.push_back(repeat(loops[i].count, loops[i].stride, turns.back()));
    items *= loops[i].count;
  }

  std::vector<MPI_Datatype> parts;
  std::vector<MPI_Count> places;
  MPI_Count place = 0;
  for (size_t i = loops.size(); count > 0 && i-- > 0;) {
    if (const MPI_Count whole = count / items; whole > 0) {
      parts.push_back(repeat(whole, loops[i].stride, turns[i]));
      places.push_back(place);
      place += whole * loops[i].stride;
    }
    count %= items;
    if (i > 0) items /= loops[i - 1].count;
  }

  const std::vector<MPI_Count> ones(parts.size(), 1);
  MPI_Datatype result = MPI_DATATYPE_NULL;
  PMPI_Type_create_struct_c(std::ssize(parts), ones.data(), places.data(), parts.data(), &result);
  PMPI_Type_commit(&result);
  for (MPI_Datatype& each : made) PMPI_Type_free(&each);
  return result;
}

}  // namespace mpid::fortran
