// A file view (MPI 5.0, section 14.3). An offset counts etypes, and a position counts the view's
// packed bytes, both as they are represented in the file. It never changes, so accesses share it.
#pragma once

#include <cstdint>

#include "clientlib/datatype/datatype.h"
#include "clientlib/io/datarep.h"
#include "ops/io/placement.h"

namespace mpid::lib {

class View {
 public:
  // Throws for types that cannot make a view.
  View(int64_t displacement, Datatype& etype, Datatype& filetype, const Datarep& datarep,
       bool writable);

  // What MPI_File_get_view gives.
  void Describe(int64_t& displacement, RefPtr<Datatype>& etype, RefPtr<Datatype>& filetype,
                std::string& datarep) const;

  const Datarep& datarep() const { return datarep_; }
  const ops::io::Placement& placement() const { return placement_; }

  // Throws unless they are a whole number.
  int64_t EtypesIn(int64_t bytes) const;
  // Throws unless a file can hold `bytes` from there.
  uint64_t PositionOf(int64_t offset, int64_t bytes) const;
  int64_t ByteOffsetOf(int64_t offset) const;
  // Of the first etype that starts beyond a file of `size` bytes.
  int64_t OffsetOfEnd(int64_t size) const;

 private:
  int64_t displacement_;
  RefPtr<Datatype> etype_;
  RefPtr<Datatype> filetype_;
  const Datarep& datarep_;
  int64_t etype_bytes_;
  RefPtr<Datatype> tile_;  // The filetype, as it is in the file.
  ops::io::Placement placement_;
};

}  // namespace mpid::lib
