// Random nested datatypes, each beside a naive type map: a list of all of its entries, made by the
// standard's definitions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "tests/check.h"

struct Entry {
  enum Kind { kData, kLower, kUpper };
  Kind kind;
  MPI_Aint at;
  int size = 0;  // Also its alignment.
};

struct TypeModel {
  // The copies are `stride` bytes apart.
  void Append(const TypeModel& part, MPI_Aint at, MPI_Aint count, MPI_Aint stride) {
    for (MPI_Aint copy = 0; copy < count; ++copy) {
      for (Entry entry : part.entries) {
        entry.at += at + copy * stride;
        entries.push_back(entry);
      }
    }
  }

  void Resize(MPI_Aint lower, MPI_Aint extent) {
    std::erase_if(entries, [](const Entry& entry) { return entry.kind != Entry::kData; });
    entries.push_back({Entry::kLower, lower});
    entries.push_back({Entry::kUpper, lower + extent});
  }

  // Of the entries of one kind, or of all.
  std::optional<MPI_Aint> Least(std::optional<Entry::Kind> kind = {}) const {
    std::optional<MPI_Aint> least;
    for (const Entry& entry : entries) {
      if (!kind || entry.kind == *kind) least = std::min(least.value_or(INT64_MAX), entry.at);
    }
    return least;
  }
  std::optional<MPI_Aint> Most(std::optional<Entry::Kind> kind = {}) const {
    std::optional<MPI_Aint> most;
    for (const Entry& entry : entries) {
      if (!kind || entry.kind == *kind) {
        most = std::max(most.value_or(INT64_MIN), entry.at + entry.size);
      }
    }
    return most;
  }

  // Without data, a bound that has no marker is 0.
  MPI_Aint Lower() const {
    return Least(Entry::kLower).value_or(Least(Entry::kData) ? *Least() : 0);
  }
  MPI_Aint Extent() const {
    if (const auto upper = Most(Entry::kUpper)) return *upper - Lower();
    if (!Most(Entry::kData)) return -Lower();
    int alignment = 1;
    for (const Entry& entry : entries) alignment = std::max(alignment, entry.size);
    return (*Most() - Lower() + alignment - 1) / alignment * alignment;
  }

  // The displacement of each packed byte of `count` elements.
  std::vector<MPI_Aint> Bytes(int count) const {
    std::vector<MPI_Aint> bytes;
    const MPI_Aint extent = Extent();
    for (int element = 0; element < count; ++element) {
      for (const Entry& entry : entries) {
        for (int i = 0; i < entry.size; ++i) bytes.push_back(element * extent + entry.at + i);
      }
    }
    return bytes;
  }

  MPI_Datatype type = MPI_DATATYPE_NULL;  // Always a derived one. Its user frees it.
  std::vector<Entry> entries;
};

class RandomTypes {
 public:
  // With `only_bytes`, any two types have matching signatures.
  RandomTypes(uint64_t seed, bool only_bytes) : seed_(seed), only_bytes_(only_bytes) {}

  int Between(int low, int high) { return low + RandomBelow(&seed_, high - low + 1); }

  TypeModel Make(int depth) {
    if (depth == 0) return Basic();
    TypeModel old = Make(depth - 1);
    if (old.entries.size() > 300) return old;
    TypeModel made;
    // clang-format off
    switch (Between(0, 7)) {
      case 0: case 1: Vector(old, made); break;
      case 2: case 3: Indexed(old, made); break;
      case 4:         Struct(old, depth, made); break;
      case 5:         Resized(old, made); break;
      case 6:         Subarray(old, made); break;
      default:        Darray(old, made); break;
    }
    // clang-format on
    CHECK_OK(MPI_Type_free(&old.type));
    return made;
  }

 private:
  int Count() { return Between(0, 19) == 0 ? 0 : Between(1, Between(0, 5) == 0 ? 24 : 3); }

  TypeModel Basic() {
    const TypeModel basics[] = {
        {MPI_BYTE, {{Entry::kData, 0, 1}}},
        {MPI_SHORT, {{Entry::kData, 0, 2}}},
        {MPI_INT, {{Entry::kData, 0, 4}}},
        {MPI_DOUBLE, {{Entry::kData, 0, 8}}},
        {MPI_SHORT_INT, {{Entry::kData, 0, 2}, {Entry::kData, 4, 4}}},
        {MPI_DOUBLE_INT, {{Entry::kData, 0, 8}, {Entry::kData, 8, 4}}},
    };
    const TypeModel& basic = basics[only_bytes_ ? 0 : Between(0, 5)];
    const int count = only_bytes_ ? 1 << Between(0, 4) : Between(1, 2);
    TypeModel made;
    made.Append(basic, 0, count, basic.Extent());
    CHECK_OK(MPI_Type_contiguous(count, basic.type, &made.type));
    return made;
  }

  void Vector(const TypeModel& old, TypeModel& made) {
    const int count = Count();
    const int length = Between(0, 9) == 0 ? 0 : Between(1, 3);
    const int stride = (length + Between(0, 2)) * (Between(0, 4) == 0 ? -1 : 1);
    const MPI_Aint extent = old.Extent();
    const MPI_Aint bytes = stride * extent + (Between(0, 2) == 0 ? Between(1, 9) : 0);
    for (int i = 0; i < count; ++i) made.Append(old, i * bytes, length, extent);
    if (bytes == stride * extent) {
      CHECK_OK(MPI_Type_vector(count, length, stride, old.type, &made.type));
    } else {
      CHECK_OK(MPI_Type_create_hvector(count, length, bytes, old.type, &made.type));
    }
  }

  void Indexed(const TypeModel& old, TypeModel& made) {
    const int count = Count();
    const bool one_length = Between(0, 1) == 0;
    const bool in_bytes = Between(0, 1) == 0;
    const MPI_Aint extent = old.Extent();
    std::vector<int> lengths(count + 1, Between(1, 2));
    std::vector<int> places(count);
    std::vector<MPI_Aint> bytes(count);
    for (int i = 0, next = Between(-3, 3); i < count; ++i) {
      if (!one_length) lengths[i] = Between(0, 3);
      places[i] = next;
      next += lengths[i] + Between(0, 2);
    }
    if (count > 1 && one_length) std::swap(places[0], places[Between(0, count - 1)]);
    for (int i = 0; i < count; ++i) {
      bytes[i] = places[i] * extent + (in_bytes ? i : 0);
      made.Append(old, bytes[i], lengths[i], extent);
    }
    MPI_Datatype* out = &made.type;
    if (one_length && in_bytes) {
      CHECK_OK(MPI_Type_create_hindexed_block(count, lengths[0], bytes.data(), old.type, out));
    } else if (one_length) {
      CHECK_OK(MPI_Type_create_indexed_block(count, lengths[0], places.data(), old.type, out));
    } else if (in_bytes) {
      CHECK_OK(MPI_Type_create_hindexed(count, lengths.data(), bytes.data(), old.type, out));
    } else {
      CHECK_OK(MPI_Type_indexed(count, lengths.data(), places.data(), old.type, out));
    }
  }

  void Struct(const TypeModel& old, int depth, TypeModel& made) {
    std::vector<TypeModel> parts = {old};
    for (int more = Between(0, 3); more > 0; --more) parts.push_back(Make(Between(0, depth - 1)));
    const size_t derived = parts.size();
    if (Between(0, 4) == 0) parts.push_back({MPI_LB, {{Entry::kLower, 0}}});
    if (Between(0, 4) == 0) parts.push_back({MPI_UB, {{Entry::kUpper, 0}}});
    std::vector<int> lengths;
    std::vector<MPI_Aint> places;
    std::vector<MPI_Datatype> types;
    MPI_Aint next = Between(-8, 8);
    for (const TypeModel& part : parts) {
      lengths.push_back(Between(0, 9) == 0 ? 0 : Between(1, 2));
      places.push_back(part.type == MPI_LB ? Between(-16, 0) : next);
      types.push_back(part.type);
      made.Append(part, places.back(), lengths.back(), part.Extent());
      next += lengths.back() * std::abs(part.Extent()) + Between(0, 1) * Between(0, 12);
    }
    CHECK_OK(MPI_Type_create_struct(static_cast<int>(types.size()), lengths.data(), places.data(),
                                    types.data(), &made.type));
    for (size_t i = 1; i < derived; ++i) CHECK_OK(MPI_Type_free(&types[i]));
  }

  void Resized(const TypeModel& old, TypeModel& made) {
    const MPI_Aint lower = Between(-8, 8);
    const MPI_Aint extent = (old.Extent() + Between(-1, 4) * 4) * (Between(0, 5) == 0 ? -1 : 1);
    made.entries = old.entries;
    made.Resize(lower, extent);
    CHECK_OK(MPI_Type_create_resized(old.type, lower, extent, &made.type));
  }

  // The elements of an array for whose every axis selects(axis, index) holds.
  template <typename Selects>
  static void Select(const TypeModel& old, const std::vector<int>& sizes, int order,
                     Selects selects, TypeModel& made) {
    const int axes = static_cast<int>(sizes.size());
    const MPI_Aint extent = old.Extent();
    int total = 1;
    for (const int size : sizes) total *= size;
    for (int place = 0; place < total; ++place) {
      bool selected = true;
      for (int i = 0, rest = place; i < axes; ++i) {
        const int axis = order == MPI_ORDER_C ? axes - 1 - i : i;
        selected = selected && selects(axis, rest % sizes[axis]);
        rest /= sizes[axis];
      }
      if (selected) made.Append(old, place * extent, 1, 0);
    }
    made.Resize(0, total * extent);
  }

  void Subarray(const TypeModel& old, TypeModel& made) {
    const int axes = Between(1, 3);
    const int order = Between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    std::vector<int> sizes, subsizes, starts;
    for (int axis = 0; axis < axes; ++axis) {
      sizes.push_back(Between(1, 5));
      subsizes.push_back(Between(1, sizes[axis]));
      starts.push_back(Between(0, sizes[axis] - subsizes[axis]));
    }
    const auto selects = [&](int axis, int index) {
      return index >= starts[axis] && index < starts[axis] + subsizes[axis];
    };
    Select(old, sizes, order, selects, made);
    CHECK_OK(MPI_Type_create_subarray(axes, sizes.data(), subsizes.data(), starts.data(), order,
                                      old.type, &made.type));
  }

  void Darray(const TypeModel& old, TypeModel& made) {
    const int axes = Between(1, 3);
    const int order = Between(0, 1) == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    std::vector<int> sizes, distributions, arguments, grid, place, blocks;
    int processes = 1;
    int rank = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
      const int kind = kinds[Between(0, 2)];
      const int more = Between(-1, 2);  // -1: the default block.
      sizes.push_back(Between(1, axis == 0 ? 13 : 4));
      distributions.push_back(kind);
      grid.push_back(kind == MPI_DISTRIBUTE_NONE ? 1 : Between(1, 3));
      place.push_back(Between(0, grid[axis] - 1));
      const int least = kind == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[axis] - 1) / grid[axis] + 1;
      blocks.push_back(least + std::max(more, 0));
      arguments.push_back(more < 0 ? MPI_DISTRIBUTE_DFLT_DARG : blocks[axis]);
      processes *= grid[axis];
      rank = rank * grid[axis] + place[axis];
    }
    const auto selects = [&](int axis, int index) {
      return index / blocks[axis] % grid[axis] == place[axis];
    };
    Select(old, sizes, order, selects, made);
    CHECK_OK(MPI_Type_create_darray(processes, rank, axes, sizes.data(), distributions.data(),
                                    arguments.data(), grid.data(), order, old.type, &made.type));
  }

  uint64_t seed_;
  bool only_bytes_;
};
