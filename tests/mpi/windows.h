// A window of zeros on MPI_COMM_WORLD, of any flavor that works across nodes.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "tests/check.h"

inline constexpr std::array kFlavors = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                                        MPI_WIN_FLAVOR_DYNAMIC};

struct TestWindow {
  TestWindow(int flavor, MPI_Aint bytes) : own(bytes), starts(SizeOf(MPI_COMM_WORLD)) {
    MPI_Aint start = 0;
    if (flavor == MPI_WIN_FLAVOR_CREATE) {
      CHECK_OK(MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    } else if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
      CHECK_OK(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win));
      std::memset(base, 0, bytes);
    } else {
      CHECK_OK(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win));
      CHECK_OK(MPI_Win_attach(win, base, bytes));
      CHECK_OK(MPI_Get_address(base, &start));
    }
    CHECK_OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    CHECK_OK(MPI_Allgather(&start, 1, MPI_AINT, starts.data(), 1, MPI_AINT, MPI_COMM_WORLD));
  }
  TestWindow(const TestWindow&) = delete;
  TestWindow& operator=(const TestWindow&) = delete;
  ~TestWindow() { CHECK_OK(MPI_Win_free(&win)); }

  // The displacement of a byte in a rank's part.
  MPI_Aint At(int rank, size_t offset) const {
    return starts[rank] + static_cast<MPI_Aint>(offset);
  }

  std::vector<unsigned char> own;
  unsigned char* base = own.data();
  std::vector<MPI_Aint> starts;
  MPI_Win win = MPI_WIN_NULL;
};
