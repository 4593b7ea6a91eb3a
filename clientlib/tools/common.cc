#include "clientlib/tools/common.h"

#include "clientlib/runtime/runtime.h"
#include "clientlib/tools/control.h"
#include "clientlib/tools/events.h"
#include "clientlib/tools/performance.h"

namespace mpid::lib::tools {
namespace {

int initializations = 0;

std::map<Id, Enumeration>& Enumerations() {
  static auto& enumerations = *new std::map<Id, Enumeration>;
  return enumerations;
}

}  // namespace

Id NewId() {
  static Id last = 4095;  // The standard ABI keeps the lower ones for its constants.
  return ++last;
}

void Initialize(ThreadLevel level) {
  if (level == ThreadLevel::kMultiple) AllowConcurrentCalls();
  ++initializations;
}

void Finalize() {
  if (--initializations != 0) return;
  FreeCvarHandles();
  FreePvarSessions();
  FreeRegistrations();
}

void RequireInitialized() {
  if (initializations == 0) Fail(ErrorClass::kToolNotInitialized, "call MPI_T_init_thread first");
}

void StoreText(std::string_view text, char* room, int* length) {
  if (length == nullptr) return;
  if (room != nullptr && *length > 0) {
    text = text.substr(0, *length - 1);
    room[text.copy(room, text.size())] = '\0';
  }
  *length = static_cast<int>(text.size()) + 1;
}

void RequireBuffer(const void* buffer) {
  if (buffer == nullptr) Fail(ErrorClass::kToolInvalid, "the buffer is a null pointer");
}

Id AddEnumeration(Enumeration enumeration) {
  return Enumerations().emplace(NewId(), std::move(enumeration)).first->first;
}

const Enumeration& EnumerationOf(Id id) { return Lookup(Enumerations(), id); }

}  // namespace mpid::lib::tools
