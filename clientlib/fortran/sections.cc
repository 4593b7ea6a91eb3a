#include "clientlib/fortran/sections.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "clientlib/fortran/copies.h"
#include "clientlib/fortran/sentinels.h"
#include "clientlib/fortran/shape.h"

namespace mpid::fortran {

struct Sections::Made {
  std::vector<fortran::Copy> copies;
  std::vector<MPI_Datatype> types;
};

void* Sections::Start(const Descriptor& section) { return Buffer(section.first); }

void* Sections::Contiguous(const Descriptor& section) {
  if (!section.IsContiguous()) refusal_ = "this call needs a contiguous array";
  return Start(section);
}

void* Sections::Copy(const Descriptor& section, bool written) {
  if (section.IsContiguous()) return Start(section);
  return made().copies.emplace_back(Shape(section), written).data();
}

void* Sections::Describe(const Descriptor& section, MPI_Count& count, MPI_Datatype& type,
                         bool written, bool may_copy) {
  // Bad arguments are for libmpi to report.
  if (section.IsContiguous() || count <= 0 || type == MPI_DATATYPE_NULL) return Start(section);
  MPI_Count lower = 0;
  MPI_Count extent = 0;
  MPI_Count true_extent = 0;
  if (PMPI_Type_get_extent_c(type, &lower, &extent) != MPI_SUCCESS) return Start(section);
  PMPI_Type_get_true_extent_c(type, &lower, &true_extent);
  if (true_extent == 0) return Start(section);

  const Shape shape(section);
  const MPI_Count upper = lower + true_extent;
  MPI_Count last = 0;  // Where the last item starts.
  if (__builtin_mul_overflow(count - 1, extent, &last) || lower < 0 || last < -lower ||
      upper > shape.size() || last > shape.size() - upper) {
    refusal_ = "the count and datatype, which apply as if it had none, reach outside it";
  } else if (upper <= extent && shape.run() % extent == 0) {
    type = made().types.emplace_back(shape.Describe(count, type, extent));
    count = 1;
  } else if (may_copy) {
    return Copy(section, written);
  } else {
    refusal_ = "in this call no item of the datatype may straddle one";
  }
  return Start(section);
}

int Sections::Refuse(const char* function, Owner kind, int owner) const {
  static const int code = [] {
    int added = MPI_ERR_BUFFER;
    PMPI_Add_error_code(MPI_ERR_BUFFER, &added);
    return added;
  }();
  const std::string message =
      std::string(function) + ": the buffer is an array section with gaps, and " + refusal_;
  PMPI_Add_error_string(code, message.c_str());
  if (kind == Owner::kComm) PMPI_Comm_call_errhandler(owner, code);
  if (kind == Owner::kFile) PMPI_File_call_errhandler(PMPI_File_f2c(owner), code);
  if (kind == Owner::kSession) PMPI_Session_call_errhandler(owner, code);
  if (kind == Owner::kWin) PMPI_Win_call_errhandler(owner, code);
  return code;
}

Sections::Made& Sections::made() {
  if (made_ == nullptr) made_ = new Made;
  return *made_;
}

void Sections::Release(MPI_Request request, bool persistent) {
  const std::unique_ptr<Made> made(std::exchange(made_, nullptr));
  for (MPI_Datatype& type : made->types) PMPI_Type_free(&type);
  if (request == MPI_REQUEST_NULL) {
    for (const fortran::Copy& copy : made->copies) copy.WriteBack();
  } else if (!made->copies.empty()) {
    KeepCopies(request, std::move(made->copies), persistent);
  }
}

}  // namespace mpid::fortran
