#include "clientlib/datatype/constructors.h"

#include <algorithm>
#include <cinttypes>
#include <utility>

#include "clientlib/core/error.h"
#include "ops/datatype/array_part.h"

namespace mpid::lib {
namespace {

using ops::CheckedProduct;

// Records a constructor's arguments in the order of the call, and then makes the type. A `_c` form
// keeps its counts and addresses together, as large counts.
class Maker {
 public:
  Maker(Combiner combiner, bool large) : recipe_{combiner}, large_(large) {}

  Maker& Integer(RecipeInteger value) {
    recipe_.integers.push_back(value);
    return *this;
  }
  Maker& Count(int64_t value) { return large_ ? Address(value) : Integer(static_cast<int>(value)); }
  Maker& Address(int64_t value) {
    (large_ ? recipe_.large_counts : recipe_.addresses).push_back(value);
    return *this;
  }
  Maker& Counts(IntArray values) {
    return large_ ? Addresses(values) : Append<int>(values, recipe_.integers);
  }
  Maker& Addresses(IntArray values) {
    return Append<int64_t>(values, large_ ? recipe_.large_counts : recipe_.addresses);
  }
  Maker& Length(IntArray values) { return Count(static_cast<int64_t>(values.size())); }
  Maker& Type(Datatype& type) {
    recipe_.types.emplace_back(&type);
    return *this;
  }

  template <typename MakeMap>
  RefPtr<Datatype> Make(MakeMap make_map) {
    try {
      return MakeRef<Datatype>(make_map(), std::move(recipe_));
    } catch (const ops::TypeOverflow& overflow) {
      Fail(ErrorClass::kArg, "%s", overflow.what());
    }
  }

 private:
  template <typename Value, typename Kept>
  Maker& Append(IntArray values, std::vector<Kept>& kept) {
    const size_t start = kept.size();
    kept.resize(start + values.size());
    for (size_t i = 0; i < values.size(); ++i)
      kept[start + i] = Kept(static_cast<Value>(values[i]));
    return *this;
  }

  Recipe recipe_;
  bool large_;
};

// Block i is length(i) elements of type(i), at displacements[i] times `unit` bytes.
template <typename Length, typename Type>
ops::TypeMap Blocks(IntArray displacements, int64_t unit, Length length, Type type) {
  ops::TypeMapBuilder builder(displacements.size());
  for (size_t i = 0; i < displacements.size(); ++i) {
    if (length(i) > 0)
      builder.Append(type(i).map(), CheckedProduct(displacements[i], unit), length(i));
  }
  return std::move(builder).Finish();
}

ops::TypeMap Blocks(IntArray displacements, int64_t unit, IntArray lengths, const Datatype& old) {
  return Blocks(
      displacements, unit, [&](size_t i) { return lengths[i]; },
      [&](size_t) -> const Datatype& { return old; });
}

ops::TypeMap Blocks(IntArray displacements, int64_t unit, int64_t length, const Datatype& old) {
  const ops::TypeMap block = old.map().Contiguous(length);
  ops::TypeMapBuilder builder(displacements.size());
  for (size_t i = 0; i < displacements.size(); ++i) {
    builder.Append(block, CheckedProduct(displacements[i], unit));
  }
  return std::move(builder).Finish();
}

void RequireBetween(const char* array, size_t axis, int64_t value, int64_t least, int64_t most) {
  if (value < least) {
    Fail(ErrorClass::kArg, "%s[%zu] is %" PRId64 "; it must be at least %" PRId64, array, axis,
         value, least);
  }
  if (value > most) {
    Fail(ErrorClass::kArg, "%s[%zu] is %" PRId64 "; it must be at most %" PRId64, array, axis,
         value, most);
  }
}

void RequireAxes(IntArray sizes) {
  if (sizes.empty()) Fail(ErrorClass::kArg, "ndims is 0; an array has at least one dimension");
}

ops::TypeMap ArrayPart(const Datatype& old, std::vector<ops::AxisPart> axes, Order order) {
  if (order == Order::kC) std::reverse(axes.begin(), axes.end());
  return ops::ArrayPart(old.map(), axes);
}

// How many neighbouring indices of an axis go to one process.
int64_t DealtTogether(const Darray& darray, size_t axis) {
  const int64_t size = darray.global_sizes[axis];
  const int processes = darray.grid[axis];
  const Distribution distribution = darray.distributions[axis];
  if (distribution == Distribution::kNone) {
    RequireBetween("array_of_psizes", axis, processes, 1, 1);
    return size;
  }
  const int64_t least =
      distribution == Distribution::kCyclic || size == 0 ? 1 : (size - 1) / processes + 1;
  if (darray.arguments[axis] == kDefaultDarg) return least;
  RequireBetween("array_of_dargs", axis, darray.arguments[axis], least, INT64_MAX);
  return darray.arguments[axis];
}

void RequireGrid(const Darray& darray) {
  if (darray.size < 1) Fail(ErrorClass::kArg, "size is %d; it must be positive", darray.size);
  if (darray.rank < 0 || darray.rank >= darray.size) {
    Fail(ErrorClass::kRank, "rank is %d; it must be from 0 to %d", darray.rank, darray.size - 1);
  }
  int64_t processes = 1;
  for (size_t axis = 0; axis < darray.grid.size() && processes <= darray.size; ++axis) {
    RequireBetween("array_of_psizes", axis, darray.grid[axis], 1, INT64_MAX);
    processes *= darray.grid[axis];
  }
  if (processes != darray.size) {
    Fail(ErrorClass::kArg, "the product of array_of_psizes must equal size, which is %d",
         darray.size);
  }
}

}  // namespace

RefPtr<Datatype> TypeContiguous(bool large, int64_t count, Datatype& old) {
  return Maker(Combiner::kContiguous, large).Count(count).Type(old).Make([&] {
    return old.map().Contiguous(count);
  });
}

RefPtr<Datatype> TypeVector(bool large, int64_t count, int64_t length, int64_t stride,
                            Datatype& old) {
  Maker maker(Combiner::kVector, large);
  return maker.Count(count).Count(length).Count(stride).Type(old).Make([&] {
    const int64_t step = count > 1 ? CheckedProduct(stride, old.extent()) : 0;
    return old.map().Contiguous(length).Repeated(count, step);
  });
}

RefPtr<Datatype> TypeHvector(bool large, int64_t count, int64_t length, int64_t stride,
                             Datatype& old) {
  Maker maker(Combiner::kHvector, large);
  return maker.Count(count).Count(length).Address(stride).Type(old).Make(
      [&] { return old.map().Contiguous(length).Repeated(count, stride); });
}

RefPtr<Datatype> TypeIndexed(bool large, IntArray lengths, IntArray displacements, Datatype& old) {
  Maker maker(Combiner::kIndexed, large);
  return maker.Length(lengths).Counts(lengths).Counts(displacements).Type(old).Make([&] {
    return Blocks(displacements, old.extent(), lengths, old);
  });
}

RefPtr<Datatype> TypeHindexed(bool large, IntArray lengths, IntArray displacements, Datatype& old) {
  Maker maker(Combiner::kHindexed, large);
  return maker.Length(lengths).Counts(lengths).Addresses(displacements).Type(old).Make([&] {
    return Blocks(displacements, 1, lengths, old);
  });
}

RefPtr<Datatype> TypeIndexedBlock(bool large, int64_t length, IntArray displacements,
                                  Datatype& old) {
  Maker maker(Combiner::kIndexedBlock, large);
  return maker.Length(displacements).Count(length).Counts(displacements).Type(old).Make([&] {
    return Blocks(displacements, old.extent(), length, old);
  });
}

RefPtr<Datatype> TypeHindexedBlock(bool large, int64_t length, IntArray displacements,
                                   Datatype& old) {
  Maker maker(Combiner::kHindexedBlock, large);
  return maker.Length(displacements).Count(length).Addresses(displacements).Type(old).Make([&] {
    return Blocks(displacements, 1, length, old);
  });
}

RefPtr<Datatype> TypeStruct(bool large, IntArray lengths, IntArray displacements,
                            const std::vector<Datatype*>& types) {
  Maker maker(Combiner::kStruct, large);
  for (Datatype* type : types) maker.Type(*type);
  return maker.Length(lengths).Counts(lengths).Addresses(displacements).Make([&] {
    return Blocks(
        displacements, 1, [&](size_t i) { return lengths[i]; },
        [&](size_t i) -> const Datatype& { return *types[i]; });
  });
}

RefPtr<Datatype> TypeResized(bool large, Datatype& old, int64_t lower, int64_t extent) {
  return Maker(Combiner::kResized, large).Address(lower).Address(extent).Type(old).Make([&] {
    return old.map().Resized(lower, extent);
  });
}

// Empty axes are allowed, because programs give them to the processes that have no data.
RefPtr<Datatype> TypeSubarray(bool large, IntArray sizes, IntArray subsizes, IntArray starts,
                              Order order, Datatype& old) {
  RequireAxes(sizes);
  std::vector<ops::AxisPart> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    RequireBetween("array_of_sizes", axis, sizes[axis], 0, INT64_MAX);
    RequireBetween("array_of_subsizes", axis, subsizes[axis], 0, sizes[axis]);
    RequireBetween("array_of_starts", axis, starts[axis], 0, sizes[axis] - subsizes[axis]);
    axes.push_back({sizes[axis], starts[axis], subsizes[axis]});
  }
  Maker maker(Combiner::kSubarray, large);
  maker.Integer(static_cast<int>(sizes.size())).Counts(sizes).Counts(subsizes).Counts(starts);
  return maker.Integer(order).Type(old).Make(
      [&] { return ArrayPart(old, std::move(axes), order); });
}

RefPtr<Datatype> TypeDarray(bool large, const Darray& darray, Datatype& old) {
  RequireAxes(darray.global_sizes);
  RequireGrid(darray);
  std::vector<ops::AxisPart> axes;
  int inner_processes = darray.size;  // The grid is in C's order, whichever the array has.
  for (size_t axis = 0; axis < darray.grid.size(); ++axis) {
    const int64_t size = darray.global_sizes[axis];
    const int processes = darray.grid[axis];
    RequireBetween("array_of_gsizes", axis, size, 0, INT64_MAX - INT32_MAX);
    inner_processes /= processes;
    const int64_t block = DealtTogether(darray, axis);
    axes.push_back(
        {size, darray.rank / inner_processes % processes * block, block, processes * block});
  }
  Maker maker(Combiner::kDarray, large);
  maker.Integer(darray.size).Integer(darray.rank).Integer(static_cast<int>(axes.size()));
  maker.Counts(darray.global_sizes);
  for (const Distribution value : darray.distributions) maker.Integer(value);
  for (const int value : darray.arguments) {
    maker.Integer(value == kDefaultDarg ? RecipeInteger(DefaultDarg()) : value);
  }
  for (const int value : darray.grid) maker.Integer(value);
  return maker.Integer(darray.order).Type(old).Make([&] {
    return ArrayPart(old, std::move(axes), darray.order);
  });
}

RefPtr<Datatype> TypeDup(Datatype& old) {
  RefPtr<Datatype> copy =
      MakeRef<Datatype>(old, Recipe{.combiner = Combiner::kDup, .types = {&old}});
  old.attributes().CopyTo(old, *copy, copy->attributes());
  return copy;
}

void TypeFree(Datatype& type) {
  const Combiner combiner = type.recipe().combiner;
  if (type.predefined() || combiner == Combiner::kF90Real || combiner == Combiner::kF90Complex ||
      combiner == Combiner::kF90Integer) {
    Fail(ErrorClass::kType, "a predefined datatype cannot be freed");
  }
  // MPI_Type_get_contents gives out more handles to the same type.
  if (type.handle_count(Datatype::kKind) == 1) type.attributes().DeleteAll(type);
}

}  // namespace mpid::lib
