#include "clientlib/tools/performance.h"

#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"
#include "ops/endpoint/endpoint.h"

namespace mpid::lib::tools {
namespace {

using ops::Endpoint;

ops::Volume Received(const Endpoint& endpoint) {
  ops::Volume total;
  endpoint.links.ForEach([&total](const ops::Link& link) {
    total.messages += link.received().messages;
    total.bytes += link.received().bytes;
  });
  return total;
}

std::vector<Pvar> MakePvars() {
  std::vector<Pvar> pvars;
  const auto add = [&pvars](std::string name, std::string description, Category category,
                            PvarClass kind, decltype(Pvar::read) read) {
    const Verbosity verbosity =
        category == Category::kEngine ? Verbosity::kTunerDetail : Verbosity::kUserBasic;
    pvars.push_back(
        {{std::move(name), std::move(description), category, verbosity}, kind, std::move(read)});
  };
  using enum Category;
  using enum PvarClass;
  add("messages_received", "messages that were matched, with those inside collectives", kMessages,
      kCounter, [](const Endpoint& own) { return Received(own).messages; });
  add("bytes_received", "the size of those messages", kMessages, kAggregate,
      [](const Endpoint& own) { return Received(own).bytes; });
  add("posted_receives", "receives that wait for a message", kMessages, kLevel,
      [](const Endpoint& own) { return own.posted.size(); });
  add("unexpected_messages", "messages that wait for a receive", kMessages, kLevel,
      [](const Endpoint& own) { return own.unexpected.size(); });
  add("peers", "processes that this one has exchanged anything with", kMessages, kSize,
      [](const Endpoint& own) { return own.links.size(); });
  add("pending_operations", "operations that the engine has begun and not completed", kEngine,
      kLevel, [](const Endpoint& own) { return own.unfinished; });

  constexpr std::array<const char*, ops::kWorkNames.size()> kWork = {
      "messages matched", "steps of collectives run", "one-sided operations applied",
      "file requests served"};
  for (size_t index = 0; index < kWork.size(); ++index) {
    const auto work = static_cast<ops::Work>(index);
    const std::string name(ops::kWorkNames[index]);
    add(name + "_by_rank", kWork[index] + std::string(" by this process"), kEngine, kCounter,
        [work](const Endpoint& own) { return own.by_rank.value(work); });
    add(name + "_by_worker", kWork[index] + std::string(" for it by the worker"), kEngine, kCounter,
        [work](const Endpoint& own) { return own.by_worker.value(work); });
  }
  add("chores", "tasks that the engine had to leave to this process", kEngine, kCounter,
      [](const Endpoint& own) { return own.rank_tasks_done.value(); });
  return pvars;
}

class Handle {
 public:
  explicit Handle(const Pvar& pvar) : pvar_(pvar), started_(!pvar.accumulates()) {}

  bool accumulates() const { return pvar_.accumulates(); }
  uint64_t value() const { return base_ + Running(); }
  // Returns the value that it replaces.
  uint64_t Exchange(uint64_t value) {
    const uint64_t running = Running();
    return std::exchange(base_, value - running) + running;
  }
  void SetStarted(bool started) {
    const uint64_t so_far = value();
    started_ = started;
    Exchange(so_far);
  }

 private:
  // The worker may be at work meanwhile, so what it gives is already past.
  uint64_t Running() const {
    return started_ && RuntimeStarted() ? pvar_.read(Driver().endpoint()) : 0;
  }

  const Pvar& pvar_;
  bool started_;
  uint64_t base_ = 0;
};

using Session = std::map<Id, Handle>;

std::map<Id, Session>& Sessions() {
  static auto& sessions = *new std::map<Id, Session>;
  return sessions;
}

Session& SessionOf(Id id) { return Lookup(Sessions(), id, ErrorClass::kToolInvalidSession); }

Handle& Changeable(Id session, Id id, ErrorClass otherwise) {
  Handle& handle = Lookup(SessionOf(session), id);
  if (!handle.accumulates()) Fail(otherwise, "the variable is continuous and read-only");
  return handle;
}

template <typename Change>
void ChangeEach(Id session, Id id, ErrorClass otherwise, Change change) {
  if (id != kAllHandles) return change(Changeable(session, id, otherwise));
  for (auto& [each, handle] : SessionOf(session)) {
    if (handle.accumulates()) change(handle);
  }
}

}  // namespace

const std::vector<Pvar>& Pvars() {
  static const auto& pvars = *new std::vector<Pvar>(MakePvars());
  return pvars;
}

int IndexOfPvar(std::string_view name, PvarClass kind) {
  const int index = IndexOf(Pvars(), name);
  if (Pvars()[index].kind != kind) Fail(ErrorClass::kToolInvalidName, "it is of another class");
  return index;
}

Id CreatePvarSession() { return Sessions().try_emplace(NewId()).first->first; }

void FreePvarSession(Id& session) {
  SessionOf(session);
  Sessions().erase(std::exchange(session, kNoId));
}

void FreePvarSessions() { Sessions().clear(); }

Id AllocatePvarHandle(Id session, int index) {
  return SessionOf(session).try_emplace(NewId(), At(Pvars(), index)).first->first;
}

void FreePvarHandle(Id session, Id& handle) {
  Lookup(SessionOf(session), handle);
  SessionOf(session).erase(std::exchange(handle, kNoId));
}

void SetPvarStarted(Id session, Id handle, bool started) {
  ChangeEach(session, handle, ErrorClass::kToolNoStartStop,
             [started](Handle& each) { each.SetStarted(started); });
}

void ResetPvar(Id session, Id handle) {
  ChangeEach(session, handle, ErrorClass::kToolNoWrite, [](Handle& each) { each.Exchange(0); });
}

void ReadPvar(Id session, Id handle, void* buffer, bool resets) {
  RequireBuffer(buffer);
  const uint64_t value = resets ? Changeable(session, handle, ErrorClass::kToolNoWrite).Exchange(0)
                                : Lookup(SessionOf(session), handle).value();
  std::memcpy(buffer, &value, sizeof value);
}

void WritePvar(Id session, Id handle, const void* buffer) {
  RequireBuffer(buffer);
  uint64_t value = 0;
  std::memcpy(&value, buffer, sizeof value);
  Changeable(session, handle, ErrorClass::kToolNoWrite).Exchange(value);
}

}  // namespace mpid::lib::tools
