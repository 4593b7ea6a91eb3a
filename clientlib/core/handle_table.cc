#include "clientlib/core/handle_table.h"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

struct KindFacts {
  char noun[16];
  ErrorClass error;
};

// In the order of HandleKind.
constexpr std::array<KindFacts, kHandleKindCount> kKinds = {{
    {"communicator", ErrorClass::kComm},
    {"group", ErrorClass::kGroup},
    {"datatype", ErrorClass::kType},
    {"operation", ErrorClass::kOp},
    {"error handler", ErrorClass::kErrhandler},
    {"info object", ErrorClass::kInfo},
    {"window", ErrorClass::kWin},
    {"file", ErrorClass::kFile},
    {"request", ErrorClass::kRequest},
    {"message", ErrorClass::kRequest},
    {"session", ErrorClass::kSession},
    {"attribute key", ErrorClass::kKeyval},
}};

}  // namespace

constinit std::array<HandleTable, kHandleKindCount> HandleTable::tables_;

void HandleTable::Grow(HandleKind kind) {
  if (size_ > IndexMask(kind)) {
    Fail(ErrorClass::kNoMem, "%u %s handles are live, which is the limit; free some", size_,
         NounFor(kind));
  }
  const uint32_t size = std::max(16U, size_ * 2);
  auto* slots = static_cast<Slot*>(std::realloc(slots_, size * sizeof(Slot)));
  if (slots == nullptr) throw std::bad_alloc();
  const HandleId first_id = (kFirstId + (static_cast<HandleId>(kind) << kKindShift)) & ~kInUse;
  for (uint32_t index = size_; index < size; ++index) {
    slots[index] = {.next_vacant = index + 1, .id = first_id + index, .handles = 0};
  }
  slots_ = slots;
  size_ = size;
}

const char* NounFor(HandleKind kind) { return kKinds[static_cast<size_t>(kind)].noun; }

ErrorClass ErrorClassFor(HandleKind kind) { return kKinds[static_cast<size_t>(kind)].error; }

void FailBadHandle(HandleKind kind, const char* argument, uint32_t bits) {
  Fail(ErrorClassFor(kind), "%s is %#x, which names no %s: it was freed or never created", argument,
       bits, NounFor(kind));
}

}  // namespace mpid::lib
