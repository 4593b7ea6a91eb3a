// The tool interface's handles, constants, callbacks and errors in this ABI.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>

#include "clientlib/abi/handles.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/tools/common.h"
#include "clientlib/tools/events.h"

namespace mpid::lib::abi {

// These calls run no error handler, and have their own codes. It takes `error`.
[[gnu::cold, gnu::noinline]] inline int ToolError(Error* error) {
  const std::unique_ptr<Error> owned(error);
  const ErrorClass code = error != nullptr ? error->code() : ErrorClass::kNoMem;
  if (code >= ErrorClass::kToolMemory && code <= ErrorClass::kToolNotAccessible) {
    return WriteEnum(code);
  }
  return code == ErrorClass::kNoMem ? MPI_T_ERR_MEMORY : MPI_T_ERR_INVALID;
}

template <typename C>
tools::Id ReadToolId(C handle) {
  if constexpr (std::is_same_v<C, MPI_T_pvar_handle>) {
    if (handle == MPI_T_PVAR_ALL_HANDLES) return tools::kAllHandles;
  }
  return reinterpret_cast<tools::Id>(handle);
}
template <typename C>
C WriteToolId(tools::Id id) {
  return reinterpret_cast<C>(id);  // NOLINT(performance-no-int-to-ptr)
}

// The values of each enumeration, in its order.
constexpr auto ValuesOf(tools::Verbosity /*unused*/) {
  return std::to_array<int>(
      {MPI_T_VERBOSITY_USER_BASIC, MPI_T_VERBOSITY_TUNER_BASIC, MPI_T_VERBOSITY_TUNER_DETAIL});
}
constexpr auto ValuesOf(tools::Binding /*unused*/) {
  return std::to_array<int>({MPI_T_BIND_NO_OBJECT});
}
constexpr auto ValuesOf(tools::Scope /*unused*/) {
  return std::to_array<int>({MPI_T_SCOPE_CONSTANT, MPI_T_SCOPE_READONLY, MPI_T_SCOPE_LOCAL});
}
constexpr auto ValuesOf(tools::PvarClass /*unused*/) {
  return std::to_array<int>({MPI_T_PVAR_CLASS_LEVEL, MPI_T_PVAR_CLASS_SIZE,
                             MPI_T_PVAR_CLASS_COUNTER, MPI_T_PVAR_CLASS_AGGREGATE});
}
constexpr auto ValuesOf(tools::Safety /*unused*/) {
  return std::to_array<int>({MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                             MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE});
}
constexpr auto ValuesOf(tools::SourceOrder /*unused*/) {
  return std::to_array<int>({MPI_T_SOURCE_ORDERED});
}

// Any other value is kOther.
template <typename Enum>
Enum ReadToolConstant(int value) {
  constexpr auto kValues = ValuesOf(Enum{});
  static_assert(static_cast<size_t>(Enum::kOther) == kValues.size());
  return static_cast<Enum>(std::find(kValues.begin(), kValues.end(), value) - kValues.begin());
}
template <typename C, typename Enum>
C WriteToolConstant(Enum meaning) {
  return static_cast<C>(ValuesOf(meaning)[static_cast<size_t>(meaning)]);
}

inline tools::EventCallback ReadToolCallback(MPI_T_event_cb_function* function) {
  if (function == nullptr) return {};
  return [function](tools::Id instance, tools::Id registration, tools::Safety safety, void* data) {
    function(WriteToolId<MPI_T_event_instance>(instance),
             WriteToolId<MPI_T_event_registration>(registration),
             WriteToolConstant<MPI_T_cb_safety>(safety), data);
  };
}
inline tools::FreeCallback ReadToolCallback(MPI_T_event_free_cb_function* function) {
  if (function == nullptr) return {};
  return [function](tools::Id registration, tools::Safety safety, void* data) {
    function(WriteToolId<MPI_T_event_registration>(registration),
             WriteToolConstant<MPI_T_cb_safety>(safety), data);
  };
}
inline tools::DroppedCallback ReadToolCallback(MPI_T_event_dropped_cb_function* function) {
  if (function == nullptr) return {};
  return [function](int64_t count, tools::Id registration, int source, tools::Safety safety,
                    void* data) {
    function(count, WriteToolId<MPI_T_event_registration>(registration), source,
             WriteToolConstant<MPI_T_cb_safety>(safety), data);
  };
}

// `count` is the room in the arrays, and becomes the number of elements.
inline void StoreEventElements(MPI_Datatype* types, MPI_Aint* displacements, int* count) {
  if (count == nullptr) return;
  const int elements = std::ssize(tools::kEventElements);
  for (int index = 0; index < std::min(*count, elements); ++index) {
    const tools::EventElement& element = tools::kEventElements[index];
    if (types != nullptr) types[index] = Write<MPI_Datatype>(Datatype::Named(element.type));
    if (displacements != nullptr) displacements[index] = static_cast<MPI_Aint>(element.offset);
  }
  *count = elements;
}

}  // namespace mpid::lib::abi
