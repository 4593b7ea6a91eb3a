#include "clientlib/topo/cartesian.h"

#include <cstdint>
#include <utility>

#include "clientlib/comm/accessors.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/group_algebra.h"
#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

int GridSize(Comm& comm, std::span<const int> dims) {
  RequireIntra(comm);
  int64_t size = 1;
  for (const int extent : dims) {
    if (extent <= 0) Fail(ErrorClass::kDims, "one of dims is %d; it must be positive", extent);
    size *= extent;
    if (size > comm.size()) {
      Fail(ErrorClass::kArg, "the grid has more places than comm has ranks, which is %d",
           comm.size());
    }
  }
  return static_cast<int>(size);
}

// How far apart the ranks of neighbours in `dimension` are.
int StrideOf(const Topology& grid, size_t dimension) {
  int stride = 1;
  while (++dimension < grid.dims.size()) stride *= grid.dims[dimension];
  return stride;
}

int Wrap(int64_t coordinate, int extent) {
  return static_cast<int>((coordinate % extent + extent) % extent);
}

int Neighbor(const Topology& grid, int rank, size_t dimension, int64_t distance) {
  const int stride = StrideOf(grid, dimension);
  const int extent = grid.dims[dimension];
  const int from = rank / stride % extent;
  const int to = Wrap(from + distance, extent);
  return grid.periods[dimension] || to == from + distance ? rank + (to - from) * stride : kProcNull;
}

RefPtr<Comm> MakeGrid(Comm& parent, RefPtr<Group> group, RefPtr<Topology> grid) {
  RefPtr<Comm> comm = Subcomm(parent, std::move(group));
  if (!comm) return comm;
  for (size_t dimension = 0; dimension < grid->dims.size(); ++dimension) {
    grid->sources.push_back(Neighbor(*grid, comm->rank(), dimension, -1));
    grid->sources.push_back(Neighbor(*grid, comm->rank(), dimension, 1));
  }
  grid->destinations = grid->sources;
  comm->set_topology(std::move(grid));
  return comm;
}

}  // namespace

RefPtr<Comm> CartCreate(Comm& comm, std::span<const int> dims, const std::vector<bool>& periods) {
  const int size = GridSize(comm, dims);
  RefPtr<Topology> grid = MakeRef<Topology>(TopologyKind::kCart);
  grid->dims.assign(dims.begin(), dims.end());
  grid->periods = periods;
  return MakeGrid(comm, GroupPrefix(comm.group(), size), std::move(grid));
}

RefPtr<Comm> CartSub(Comm& comm, const std::vector<bool>& remain) {
  const Topology& whole = GridOf(comm);
  const std::vector<int> own = CartCoords(comm, comm.rank());
  RefPtr<Topology> part = MakeRef<Topology>(TopologyKind::kCart);
  // The members' ranks in the grid of the dimensions seen so far.
  std::vector<int> ranks = {0};
  for (size_t dimension = 0; dimension < whole.dims.size(); ++dimension) {
    const int extent = whole.dims[dimension];
    const int first = remain[dimension] ? 0 : own[dimension];
    const int end = remain[dimension] ? extent : first + 1;
    for (const int outer : std::exchange(ranks, {})) {
      for (int place = first; place < end; ++place) ranks.push_back(outer * extent + place);
    }
    if (remain[dimension]) {
      part->dims.push_back(extent);
      part->periods.push_back(whole.periods[dimension]);
    }
  }
  return MakeGrid(comm, GroupIncl(comm.group(), ranks), std::move(part));
}

int CartMap(Comm& comm, std::span<const int> dims) {
  return comm.rank() < GridSize(comm, dims) ? comm.rank() : kUndefined;
}

const Topology& GridOf(const Comm& comm) {
  if (comm.topology() == nullptr || comm.topology()->kind != TopologyKind::kCart) {
    Fail(ErrorClass::kTopology, "comm has no Cartesian topology");
  }
  return *comm.topology();
}

std::vector<int> CartCoords(const Comm& comm, int rank) {
  const Topology& grid = GridOf(comm);
  RequireRank("rank", rank, comm.size());
  std::vector<int> coords(grid.dims.size());
  for (size_t dimension = coords.size(); dimension-- > 0; rank /= grid.dims[dimension]) {
    coords[dimension] = rank % grid.dims[dimension];
  }
  return coords;
}

int CartRank(const Comm& comm, std::span<const int> coords) {
  const Topology& grid = GridOf(comm);
  int rank = 0;
  for (size_t dimension = 0; dimension < grid.dims.size(); ++dimension) {
    const int extent = grid.dims[dimension];
    const int place = Wrap(coords[dimension], extent);
    if (place != coords[dimension] && !grid.periods[dimension]) {
      Fail(ErrorClass::kArg, "coords[%zu] is %d, but that dimension ends at 0 and %d", dimension,
           coords[dimension], extent - 1);
    }
    rank = rank * extent + place;
  }
  return rank;
}

void CartShift(const Comm& comm, int direction, int displacement, int& source, int& destination) {
  const Topology& grid = GridOf(comm);
  if (static_cast<size_t>(direction) >= grid.dims.size()) {
    Fail(ErrorClass::kArg, "direction is %d, but the grid has %zu dimensions", direction,
         grid.dims.size());
  }
  source = Neighbor(grid, comm.rank(), direction, -int64_t{displacement});
  destination = Neighbor(grid, comm.rank(), direction, displacement);
}

}  // namespace mpid::lib
