#include "clientlib/io/view.h"

#include <algorithm>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

using ops::Int128;
using ops::io::Sequence;

// The class is the one that programs written for ROMIO expect.
Sequence CheckedSequence(const Datatype& type, const char* name, bool writable) {
  if (type.true_lower() < 0) Fail(ErrorClass::kIo, "%s has a negative displacement", name);
  const Sequence sequence = ops::io::SequenceOf(type.map().shape());
  if (sequence == Sequence::kDescending) {
    Fail(ErrorClass::kIo, "the displacements of %s decrease; in a view they must not", name);
  }
  if (sequence == Sequence::kOverlapping && writable) {
    Fail(ErrorClass::kIo, "%s overlaps itself, which needs MPI_MODE_RDONLY", name);
  }
  return sequence;
}

RefPtr<Datatype> CopyIfDerived(Datatype& type) {
  if (type.predefined()) return &type;
  return MakeRef<Datatype>(type, Recipe{.combiner = Combiner::kDup, .types = {&type}});
}

}  // namespace

View::View(int64_t displacement, Datatype& etype, Datatype& filetype, const Datarep& datarep,
           bool writable)
    : displacement_(displacement),
      etype_(&etype),
      filetype_(&filetype),
      datarep_(datarep),
      tile_(datarep.InFile(filetype)) {
  if (displacement < 0) Fail(ErrorClass::kArg, "disp is %ld; it cannot be negative", displacement);
  const RefPtr<Datatype> unit = datarep.InFile(etype);
  etype_bytes_ = unit->size();
  CheckedSequence(*unit, "etype", writable);
  const Sequence sequence = CheckedSequence(*tile_, "filetype", writable);
  if (etype_bytes_ == 0) Fail(ErrorClass::kType, "etype holds no data");
  if (tile_->size() % etype_bytes_ != 0) {
    Fail(ErrorClass::kType, "filetype has %ld bytes, which is no multiple of etype's %ld",
         tile_->size(), etype_bytes_);
  }
  tile_->Commit();
  placement_ = {.displacement = static_cast<uint64_t>(displacement), .ascending = true};
  if (tile_->dense()) {
    placement_.displacement += static_cast<uint64_t>(tile_->true_lower());
  } else {
    placement_.layout = tile_->layout().get();
    placement_.ascending =
        sequence == Sequence::kAscending && tile_->extent() >= tile_->true_extent();
  }
}

void View::Describe(int64_t& displacement, RefPtr<Datatype>& etype, RefPtr<Datatype>& filetype,
                    std::string& datarep) const {
  displacement = displacement_;
  etype = CopyIfDerived(*etype_);
  filetype = CopyIfDerived(*filetype_);
  datarep = datarep_.name;
}

int64_t View::EtypesIn(int64_t bytes) const {
  if (bytes % etype_bytes_ != 0) {
    Fail(ErrorClass::kType,
         "count and datatype make %ld bytes, which is no multiple of etype's %ld", bytes,
         etype_bytes_);
  }
  return bytes / etype_bytes_;
}

uint64_t View::PositionOf(int64_t offset, int64_t bytes) const {
  if (offset < 0) Fail(ErrorClass::kArg, "offset is %ld; it cannot be negative", offset);
  if (bytes == 0) return 0;
  if (tile_->size() == 0) Fail(ErrorClass::kType, "the view's filetype has no room for data");
  const Int128 position = Int128{offset} * etype_bytes_;
  const auto fits = [this](Int128 at) {
    const Int128 origin = displacement_ + at / tile_->size() * tile_->extent();
    return origin + tile_->true_lower() >= 0 && origin + tile_->true_upper() <= INT64_MAX;
  };
  if (position + bytes > INT64_MAX || !fits(position) || !fits(position + bytes - 1)) {
    Fail(ErrorClass::kArg, "%ld bytes at offset %ld of the view lie outside any file", bytes,
         offset);
  }
  return static_cast<uint64_t>(position);
}

int64_t View::ByteOffsetOf(int64_t offset) const {
  const uint64_t position = PositionOf(offset, std::min<int64_t>(tile_->size(), 1));
  return static_cast<int64_t>(placement_.OffsetOf(position));
}

int64_t View::OffsetOfEnd(int64_t size) const {
  if (size <= displacement_) return 0;
  const int64_t tiles = tile_->extent() > 0 ? (size - displacement_) / tile_->extent() + 1 : 1;
  const Int128 bound = std::min<Int128>(Int128{tiles} * tile_->size(), INT64_MAX);
  const uint64_t end = placement_.FirstAtOrAfter(size, 0, static_cast<uint64_t>(bound));
  return static_cast<int64_t>((end + etype_bytes_ - 1) / etype_bytes_);
}

}  // namespace mpid::lib
