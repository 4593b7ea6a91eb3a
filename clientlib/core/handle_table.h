// The numbers by which a program knows its objects.
//
//   | 1 | kind + 4 (4 bits) | generation | index |
//
// A slot's generation changes each time it is vacated or renewed, so a stale handle does not reach
// the next object there. No ABI has a predefined handle among these numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "clientlib/core/constants.h"

namespace mpid::lib {

class Object;

using HandleId = uint32_t;

class HandleTable {
 public:
  struct Slot {
    union {
      Object* object;
      uint32_t next_vacant;
    };
    HandleId id;  // While vacant: what it will be next, less the top bit.
    // How many handles the program has yet to free. The object keeps its slot at 0, so that it has
    // the same handle if the program gets it again.
    uint32_t handles;
  };

  static constexpr HandleId kFirstId = 0xa0000000;

  static HandleTable& Of(HandleKind kind) { return tables_[static_cast<size_t>(kind)]; }
  static constexpr HandleKind KindOf(HandleId id) {
    return static_cast<HandleKind>((id - kFirstId) >> kKindShift);
  }

  // Null unless `id` names an object of `kind` that still exists.
  static Slot* Find(HandleKind kind, HandleId id) {
    HandleTable& table = Of(kind);
    const uint32_t index = id & IndexMask(kind);
    return id >= kFirstId && index < table.size_ && table.slots_[index].id == id
               ? &table.slots_[index]
               : nullptr;
  }
  // `id` must be in use.
  static Slot& At(HandleKind kind, HandleId id) { return Of(kind).slots_[id & IndexMask(kind)]; }

  // Visits the objects that the program has handles to.
  template <typename Visit>
  static void ForEach(HandleKind kind, Visit visit) {
    const HandleTable& table = Of(kind);
    for (uint32_t index = 0; index < table.size_; ++index) {
      const Slot& slot = table.slots_[index];
      if ((slot.id & kInUse) != 0 && slot.handles != 0) visit(*slot.object);
    }
  }

  // Throws when the table is full.
  static Slot& Occupy(HandleKind kind, Object* object) {
    HandleTable& table = Of(kind);
    if (table.first_vacant_ == table.size_) [[unlikely]] {
      table.Grow(kind);
    }
    Slot& slot = table.slots_[table.first_vacant_];
    table.first_vacant_ = slot.next_vacant;
    slot.object = object;
    slot.id |= kInUse;
    return slot;
  }

  // Moves the slot on to its next generation, and gives that.
  static HandleId Renew(HandleKind kind, HandleId id) {
    return At(kind, id).id = (id & ~kBelowKind) | ((id + IndexMask(kind) + 1) & kBelowKind);
  }
  static void Vacate(HandleKind kind, HandleId id) {
    Slot& slot = At(kind, id);
    slot.id = Renew(kind, id) & ~kInUse;
    slot.next_vacant = Of(kind).first_vacant_;
    Of(kind).first_vacant_ = id & IndexMask(kind);
  }

 private:
  static constexpr int kKindShift = 27;
  static constexpr HandleId kBelowKind = (1U << kKindShift) - 1;
  static constexpr HandleId kInUse = 1U << 31;

  static constexpr uint32_t IndexMask(HandleKind kind) {
    return (1U << (kind == HandleKind::kRequest ? 24 : 22)) - 1;
  }
  void Grow(HandleKind kind);

  static std::array<HandleTable, kHandleKindCount> tables_;

  Slot* slots_ = nullptr;
  uint32_t size_ = 0;
  uint32_t first_vacant_ = 0;  // The list ends with `size_`.
};

// "communicator", and MPI_ERR_COMM.
const char* NounFor(HandleKind kind);
ErrorClass ErrorClassFor(HandleKind kind);

// `argument` holds `bits`, which name no live object of `kind`.
[[noreturn, gnu::cold]] void FailBadHandle(HandleKind kind, const char* argument, uint32_t bits);

}  // namespace mpid::lib
