// What a program can ask of a communicator, and tell it, without communication.
#pragma once

#include <string_view>

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

// Both throw MPI_ERR_COMM for the other kind, and give `comm`.
Comm& RequireIntra(Comm& comm, const char* name = "comm");
Comm& RequireInter(Comm& comm, const char* name = "comm");

Comparison CommCompare(const Comm& a, const Comm& b);

// Trailing spaces are dropped, as the standard says.
void CommSetName(Comm& comm, std::string_view name);

// It keeps the hints that the standard defines, and ignores others.
void CommSetInfo(Comm& comm, const Info* info);
RefPtr<Info> CommGetInfo(const Comm& comm);

}  // namespace mpid::lib
