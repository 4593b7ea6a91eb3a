// Contiguous copies of array sections, for calls that a datatype cannot serve. Those of a request
// stay here until Fortran sees it complete.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "clientlib/fortran/shape.h"
#include "clientlib/mpi.h"

namespace mpid::fortran {

class Copy {
 public:
  Copy(Shape shape, bool written);

  char* data() const { return bytes_.get(); }
  void Fill() const;
  // Only what the call has changed: it may cover a part of the section, and other operations or the
  // program may have written the rest meanwhile.
  void WriteBack() const;

 private:
  Shape shape_;
  std::unique_ptr<char[]> bytes_;
  std::unique_ptr<char[]> original_;  // Null if the call only reads.
};

void KeepCopies(MPI_Request request, std::vector<Copy> copies, bool persistent);

enum class RequestUse { kStart, kComplete, kFree };

// Goes around each call that starts, completes or frees requests.
class CopiesOfRequests {
 public:
  CopiesOfRequests(const MPI_Request* requests, int count, RequestUse use) {
    // Relaxed: whatever gave this thread the request also ordered KeepCopies before it.
    if (any_kept_.load(std::memory_order_relaxed)) Take(requests, count, use);
  }
  void Finish() {
    if (taken_ != nullptr) Settle();
  }

 private:
  friend void KeepCopies(MPI_Request, std::vector<Copy>, bool);
  struct Taken;

  void Take(const MPI_Request* requests, int count, RequestUse use);
  void Settle();

  static inline std::atomic<bool> any_kept_;
  // Freed by Settle. With no destructor here, the generated code compiles sooner.
  Taken* taken_ = nullptr;
};

}  // namespace mpid::fortran
