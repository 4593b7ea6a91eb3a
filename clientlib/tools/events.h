// Events (MPI 5.0, 16.3.8). They are raised in the midst of a call, and delivered as it returns,
// when the library is in order again and a callback may do what the program itself may.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "clientlib/core/info.h"
#include "clientlib/tools/common.h"

namespace mpid::lib::tools {

enum class EventType : uint8_t { kMessageSent, kMessageReceived };

// What an event of either type carries.
struct EventData {
  uint64_t bytes;
  int32_t comm;
  int32_t peer;
  int32_t tag;
};

struct EventElement {
  const char* name;
  NamedType type;
  size_t offset;
  size_t size;
};
inline constexpr std::array<EventElement, 4> kEventElements = {{
    {"bytes", NamedType::kUnsignedLongLong, offsetof(EventData, bytes), sizeof(uint64_t)},
    {"comm", NamedType::kInt, offsetof(EventData, comm), sizeof(int32_t)},
    {"peer", NamedType::kInt, offsetof(EventData, peer), sizeof(int32_t)},
    {"tag", NamedType::kInt, offsetof(EventData, tag), sizeof(int32_t)},
}};

struct Event : Item {
  Id element_names = kNoId;
};
const std::vector<Event>& Events();

// There is one source: this process, with the clock of MPI_Wtime in nanoseconds.
inline constexpr int64_t kTicksPerSecond = 1'000'000'000;
const std::vector<Item>& Sources();
int64_t TimeOfSource(int index);

using EventCallback = std::function<void(Id instance, Id registration, Safety, void* user_data)>;
using FreeCallback = std::function<void(Id registration, Safety, void* user_data)>;
using DroppedCallback =
    std::function<void(int64_t count, Id registration, int source, Safety, void* user_data)>;

Id Register(int event_index);
void SetCallback(Id registration, Safety safety, void* user_data, EventCallback callback);
void SetDroppedCallback(Id registration, DroppedCallback callback);
// No hint is known, so none is in use. Both check their arguments all the same.
RefPtr<Info> HintsOf(Id registration);
RefPtr<Info> HintsOf(Id registration, Safety safety);
void FreeRegistration(Id registration, void* user_data, const FreeCallback& callback);
void FreeRegistrations();

// An instance lasts while its callback runs.
void ReadElement(Id instance, int index, void* buffer);
void CopyElements(Id instance, void* buffer);
int64_t TimeOf(Id instance);

void RaiseEvent(EventType type, const EventData& data);
void DeliverEvents();

}  // namespace mpid::lib::tools
