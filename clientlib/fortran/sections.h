// The choice buffers of one call of mpi_f08. A section with gaps counts as if its elements were
// contiguous (MPI 5.0, section 19.1.12).
#pragma once

#include "clientlib/fortran/descriptor.h"
#include "clientlib/mpi.h"

namespace mpid::fortran {

class Sections {
 public:
  // The kind of object whose error handler a call has.
  enum class Owner { kComm, kFile, kSession, kWin };

  // Each of these gives what C takes for a buffer, which is the array itself if it has no gaps.

  // For a call that uses one element, or only the address.
  static void* Start(const Descriptor& section);
  // Refuses gaps.
  void* Contiguous(const Descriptor& section);
  void* Copy(const Descriptor& section, bool written);
  // Replaces `count` and `type` by ones that skip the gaps. If items of `type` would straddle a
  // gap, it makes a copy, or refuses.
  void* Describe(const Descriptor& section, MPI_Count& count, MPI_Datatype& type, bool written,
                 bool may_copy);

  bool refused() const { return refusal_ != nullptr; }
  // In place of the call: runs the error handler, and gives the code.
  int Refuse(const char* function, Owner kind, int owner) const;

  // After a call, or after one that makes a request.
  void Finish() {
    if (made_ != nullptr) Release(MPI_REQUEST_NULL, false);
  }
  void Finish(int code, const MPI_Request& request, bool persistent) {
    if (made_ != nullptr) Release(code == MPI_SUCCESS ? request : MPI_REQUEST_NULL, persistent);
  }

 private:
  struct Made;

  Made& made();
  void Release(MPI_Request request, bool persistent);

  const char* refusal_ = nullptr;
  // Freed by Release. With no destructor here, the generated code compiles sooner.
  Made* made_ = nullptr;
};

}  // namespace mpid::fortran
