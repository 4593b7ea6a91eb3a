// The object behind an MPI_Datatype.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "clientlib/core/attributes.h"
#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"
#include "clientlib/datatype/recipe.h"
#include "ops/buffer.h"
#include "ops/datatype/type_map.h"
#include "ops/reduce/element.h"

namespace mpid::lib {

class Datatype final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kDatatype;
  using Name = NamedType;

  // Levels of types made from types. Walks over a type recurse, and must fit a thread's stack.
  static constexpr int kDeepestNesting = 2048;

  // A predefined type is made on first use, so a rank pays for those that it uses.
  static Datatype* Named(Name name) {
    Datatype* type = NamedIfMade(name);
    return type != nullptr ? type : MakeNamed(name);
  }
  static Datatype* NamedIfMade(Name name) { return named_[static_cast<size_t>(name)]; }
  // Such as "MPI_INT", whatever the program has renamed it to.
  static const char* StandardName(Name name);

  // A derived type. Throws if it is nested too deeply.
  Datatype(ops::TypeMap map, Recipe recipe);
  // Another name for `original`, which reductions accept in its place.
  Datatype(const Datatype& original, Recipe recipe);

  // `count` elements at `address`, of a committed type. If the data is one run, the buffer has no
  // layout and starts at the data. Otherwise hold a reference to the type while it is in use.
  // Throws for a null address that is not MPI_BOTTOM, or more bytes than 63 bits count.
  ops::Buffer BufferAt(const void* address, int64_t count) const {
    const uint64_t start = reinterpret_cast<uintptr_t>(address) + true_lower_;
    int64_t bytes = 0;
    if (__builtin_mul_overflow(count, size_, &bytes) || (start == 0 && bytes != 0)) [[unlikely]] {
      FailBuffer(count, start == 0);
    }
    if (count <= most_in_one_run_) [[likely]] {
      return {start, static_cast<uint64_t>(bytes)};
    }
    return ops::Buffer::InRank(address, bytes, layout_);
  }

  // False if BufferAt would throw, or give a layout.
  bool FindRun(const void* address, int64_t count, std::span<const std::byte>& run) const {
    const uint64_t start = reinterpret_cast<uintptr_t>(address) + true_lower_;
    int64_t bytes = 0;
    if (count > most_in_one_run_ || __builtin_mul_overflow(count, size_, &bytes) ||
        (start == 0 && bytes != 0)) [[unlikely]] {
      return false;
    }
    run = {reinterpret_cast<const std::byte*>(start), static_cast<size_t>(bytes)};
    return true;
  }

  int64_t size() const { return size_; }
  int64_t lower() const { return map_.lower(); }
  int64_t extent() const { return map_.extent(); }
  int64_t true_lower() const { return true_lower_; }
  int64_t true_upper() const { return map_.true_upper(); }
  int64_t true_extent() const { return true_upper() - true_lower(); }
  // Whether any number of elements is one run.
  bool dense() const { return most_in_one_run_ == INT64_MAX; }
  // Null for a dense type, and before the commit. It lies in RankPool().
  shm::Ref<const ops::Layout> layout() const { return layout_; }
  const ops::TypeMap& map() const { return map_; }

  // The predefined type that all of the data consists of, if there is one, as accumulates need.
  const Datatype* basic() const { return basic_; }
  // Of basic().
  ops::Element element() const { return element_; }
  // Whether a reduction may use the operation on this type (MPI 5.0, section 6.9.2).
  bool Takes(ops::ReduceOp op) const { return (reduce_ops_ >> static_cast<int>(op) & 1) != 0; }

  bool committed() const { return committed_; }
  void Commit();

  const Recipe& recipe() const { return recipe_; }
  // Throws if a `_c` constructor made the type and the caller has no room for large counts.
  const Recipe& Envelope(bool large) const;
  // Also throws for a named type, which has none.
  const Recipe& Contents(bool large) const;

  Attributes& attributes() { return attributes_; }
  const std::string& name() const { return name_; }
  // Trailing spaces are no part of a name.
  void set_name(std::string_view name) { name_ = name.substr(0, name.find_last_not_of(' ') + 1); }

 private:
  Datatype(Name name, ops::TypeMap map);
  ~Datatype() override;

  static Datatype* MakeNamed(Name name);
  void DescribeMap();
  [[noreturn, gnu::cold]] void FailBuffer(int64_t count, bool null) const;

  static inline std::array<Datatype*, kNamedTypeCount> named_{};

  // What every message reads comes first.
  int64_t size_ = 0;
  int64_t true_lower_ = 0;
  int64_t most_in_one_run_ = 0;  // Elements.
  shm::Ref<const ops::Layout> layout_;
  bool committed_ = false;
  ops::Element element_{};
  uint16_t reduce_ops_ = 0;  // A bit for each ops::ReduceOp.
  int depth_ = 0;

  const Datatype* basic_ = nullptr;
  ops::TypeMap map_;
  Recipe recipe_;
  Attributes attributes_{kKind};
  std::string name_;
};

}  // namespace mpid::lib
