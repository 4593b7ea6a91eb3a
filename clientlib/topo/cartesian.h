// Grids. Ranks keep their order, and are numbered with the last coordinate changing fastest.
#pragma once

#include <span>
#include <vector>

#include "clientlib/comm/comm.h"

namespace mpid::lib {

RefPtr<Comm> CartCreate(Comm& comm, std::span<const int> dims, const std::vector<bool>& periods);
RefPtr<Comm> CartSub(Comm& comm, const std::vector<bool>& remain);
int CartMap(Comm& comm, std::span<const int> dims);

// Throws MPI_ERR_TOPOLOGY unless `comm` is a grid.
const Topology& GridOf(const Comm& comm);
inline int Dimensions(const Comm& comm) { return static_cast<int>(GridOf(comm).dims.size()); }

std::vector<int> CartCoords(const Comm& comm, int rank);
int CartRank(const Comm& comm, std::span<const int> coords);
void CartShift(const Comm& comm, int direction, int displacement, int& source, int& destination);

}  // namespace mpid::lib
