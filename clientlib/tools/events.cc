#include "clientlib/tools/events.h"

#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "clientlib/runtime/call_scope.h"
#include "clientlib/tools/recorder.h"
#include "shm/wait/patience.h"

namespace mpid::lib::tools {
namespace {

struct Callback {
  EventCallback function;
  void* user_data = nullptr;
};

struct Registration {
  EventType type;
  std::array<Callback, static_cast<size_t>(Safety::kOther)> callbacks;
  DroppedCallback on_dropped;
  int64_t dropped = 0;
};

struct Instance {
  Id id;
  EventType type;
  int64_t time;
  EventData data;
};

struct State {
  std::map<Id, Registration> registrations;
  std::deque<Instance> raised;
  std::optional<Instance> delivering;
};

State* state = nullptr;  // Made for the first registration.
// Messages that a callback itself sends raise no events, or there might be no end to them.
thread_local bool in_callback = false;

std::map<Id, Registration>& Registrations() {
  if (state == nullptr) state = new State;
  return state->registrations;
}

Safety RequiredSafety() { return CallScope::concurrent() ? Safety::kThreadSafe : Safety::kNone; }

Callback& CallbackFor(Registration& registration, Safety safety) {
  if (safety == Safety::kOther) Fail(ErrorClass::kToolInvalid, "cb_safety is not a safety level");
  return registration.callbacks[static_cast<size_t>(safety)];
}

// The one that promises least but enough or, if there is none, the one that comes closest.
std::pair<Callback, bool> ChooseCallback(const Registration& registration) {
  Callback chosen;
  for (size_t level = 0; level < registration.callbacks.size(); ++level) {
    if (!registration.callbacks[level].function) continue;
    chosen = registration.callbacks[level];
    if (static_cast<Safety>(level) >= RequiredSafety()) return {chosen, true};
  }
  return {chosen, false};
}

// The callback may free the registration.
void ReportDropped(Id id, Registration& registration) {
  if (registration.dropped == 0 || !registration.on_dropped) return;
  const DroppedCallback callback = registration.on_dropped;
  callback(std::exchange(registration.dropped, 0), id, 0, RequiredSafety(),
           ChooseCallback(registration).first.user_data);
}

void Deliver(const Instance& instance) {
  std::map<Id, Registration>& registrations = state->registrations;
  // Callbacks may add and free registrations, so each step looks for the next one afresh.
  for (auto next = registrations.begin();
       next != registrations.end() && next->first < instance.id;) {
    const Id id = next->first;
    if (Registration& registration = next->second; registration.type == instance.type) {
      const auto [callback, is_safe] = ChooseCallback(registration);
      if (is_safe) {
        ReportDropped(id, registration);
        if (registrations.contains(id)) {
          callback.function(instance.id, id, RequiredSafety(), callback.user_data);
        }
      } else if (callback.function) {
        ++registration.dropped;
      }
    }
    next = registrations.upper_bound(id);
  }
}

const Instance& InstanceOf(Id id) {
  if (state == nullptr || !state->delivering || state->delivering->id != id) {
    Fail(ErrorClass::kToolInvalidHandle, "the instance's callback is not running");
  }
  return *state->delivering;
}

std::vector<Event> MakeEvents() {
  Enumeration elements{"message"};
  for (const EventElement& element : kEventElements) elements.items.emplace_back(element.name);
  const Id names = AddEnumeration(std::move(elements));
  return {
      {{"message_sent", "the program has started a send", Category::kMessages}, names},
      {{"message_received", "the program has completed a receive", Category::kMessages}, names},
  };
}

}  // namespace

const std::vector<Event>& Events() {
  static const auto& events = *new std::vector<Event>(MakeEvents());
  return events;
}

const std::vector<Item>& Sources() {
  static const auto& sources =
      *new std::vector<Item>{{"process", "this process's MPI calls, on the clock of MPI_Wtime"}};
  return sources;
}

int64_t TimeOfSource(int index) {
  At(Sources(), index);
  return static_cast<int64_t>(shm::MonotonicNanoseconds());
}

Id Register(int event_index) {
  At(Events(), event_index);
  ObserveMessages();
  const Registration registration{static_cast<EventType>(event_index)};
  return Registrations().emplace(NewId(), registration).first->first;
}

void SetCallback(Id registration, Safety safety, void* user_data, EventCallback callback) {
  CallbackFor(Lookup(Registrations(), registration), safety) = {std::move(callback), user_data};
}

void SetDroppedCallback(Id registration, DroppedCallback callback) {
  Lookup(Registrations(), registration).on_dropped = std::move(callback);
}

RefPtr<Info> HintsOf(Id registration) {
  Lookup(Registrations(), registration);
  return MakeRef<Info>();
}

RefPtr<Info> HintsOf(Id registration, Safety safety) {
  CallbackFor(Lookup(Registrations(), registration), safety);
  return MakeRef<Info>();
}

void FreeRegistration(Id registration, void* user_data, const FreeCallback& callback) {
  ReportDropped(registration, Lookup(Registrations(), registration));
  Registrations().erase(registration);
  if (callback) callback(registration, RequiredSafety(), user_data);
}

void FreeRegistrations() { Registrations().clear(); }

void ReadElement(Id instance, int index, void* buffer) {
  const auto* data = reinterpret_cast<const std::byte*>(&InstanceOf(instance).data);
  if (index < 0 || index >= std::ssize(kEventElements)) {
    Fail(ErrorClass::kToolInvalidIndex, "no such element");
  }
  RequireBuffer(buffer);
  std::memcpy(buffer, data + kEventElements[index].offset, kEventElements[index].size);
}

void CopyElements(Id instance, void* buffer) {
  RequireBuffer(buffer);
  // Not the padding, for which the program need have no room.
  std::memcpy(buffer, &InstanceOf(instance).data,
              kEventElements.back().offset + kEventElements.back().size);
}

int64_t TimeOf(Id instance) { return InstanceOf(instance).time; }

void RaiseEvent(EventType type, const EventData& data) {
  if (state == nullptr || state->registrations.empty() || in_callback) return;
  state->raised.push_back({NewId(), type, TimeOfSource(0), data});
}

void DeliverEvents() {
  if (state == nullptr || state->delivering) return;
  in_callback = true;
  for (; !state->raised.empty(); state->raised.pop_front()) {
    Deliver(state->delivering.emplace(state->raised.front()));
  }
  state->delivering.reset();
  in_callback = false;
}

}  // namespace mpid::lib::tools
