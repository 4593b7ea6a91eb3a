#include "clientlib/datatype/datatype.h"

#include <algorithm>
#include <cinttypes>
#include <utility>

#include "clientlib/core/error.h"
#include "clientlib/runtime/runtime.h"
#include "ops/datatype/compile.h"

namespace mpid::lib {
namespace {

const Datatype* CommonBasic(const Recipe& recipe) {
  const Datatype* common = nullptr;
  for (const RefPtr<Datatype>& part : recipe.types) {
    if (part->size() == 0) continue;
    if (part->basic() == nullptr || (common != nullptr && common != part->basic())) return nullptr;
    common = part->basic();
  }
  return common;
}

}  // namespace

Datatype::Datatype(Name name, ops::TypeMap map) : Object(name), map_(std::move(map)) {
  DescribeMap();
}

Datatype::Datatype(ops::TypeMap map, Recipe recipe)
    : basic_(CommonBasic(recipe)), map_(std::move(map)), recipe_(std::move(recipe)) {
  for (const RefPtr<Datatype>& part : recipe_.types) depth_ = std::max(depth_, part->depth_ + 1);
  if (depth_ > kDeepestNesting) {
    Fail(ErrorClass::kType,
         "datatypes nest at most %d levels deep; join many parts with one MPI_Type_create_struct",
         kDeepestNesting);
  }
  if (basic_ != nullptr) element_ = basic_->element_;
  DescribeMap();
}

Datatype::Datatype(const Datatype& original, Recipe recipe)
    : Datatype(original.map_, std::move(recipe)) {
  basic_ = original.basic_;
  element_ = original.element_;
  reduce_ops_ = original.reduce_ops_;
  if (original.committed_) Commit();
}

Datatype::~Datatype() {
  if (layout_) RankPool().Free(const_cast<ops::Layout*>(layout_.get()), layout_->byte_size());
}

void Datatype::DescribeMap() {
  size_ = static_cast<int64_t>(map_.size());
  true_lower_ = map_.true_lower();
  if (map_.shape().is_run()) most_in_one_run_ = size_ == 0 || size_ == extent() ? INT64_MAX : 1;
}

void Datatype::Commit() {
  if (!committed_ && !dense()) {
    const ops::CompiledLayout compiled(map_);
    layout_ = shm::RefTo(compiled.CopyTo(RankPool().Allocate(compiled.get().byte_size())));
  }
  committed_ = true;
}

const Recipe& Datatype::Envelope(bool large) const {
  if (!large && !recipe_.large_counts.empty()) {
    Fail(ErrorClass::kType, "datatype was made with large counts; use the _c form of this call");
  }
  return recipe_;
}

const Recipe& Datatype::Contents(bool large) const {
  if (predefined()) Fail(ErrorClass::kType, "datatype is a named type, which has no contents");
  return Envelope(large);
}

void Datatype::FailBuffer(int64_t count, bool null) const {
  if (null) {
    Fail(ErrorClass::kBuffer,
         "the buffer is null but count is %" PRId64
         "; MPI_BOTTOM needs a datatype made of addresses",
         count);
  }
  Fail(ErrorClass::kCount,
       "count is %" PRId64 ", and so many elements of %" PRId64 " bytes do not fit in 63 bits",
       count, size_);
}

}  // namespace mpid::lib
