#include "clientlib/tools/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <span>
#include <utility>

#include "clientlib/comm/comm.h"
#include "clientlib/comm/context_digest.h"
#include "clientlib/core/error.h"
#include "clientlib/datatype/type_id.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"
#include "clientlib/tools/events.h"
#include "ops/endpoint/debug_state.h"
#include "shm/wait/patience.h"
#include "trace/lane.h"

namespace mpid::lib::tools {
namespace {

using trace::Record;
using Kind = Record::Kind;

static_assert(trace::kAny == kAnySource && trace::kAny == kAnyTag &&
              trace::kNoProcess == kProcNull && trace::kThisRoot == kRoot);

constexpr size_t kLongestMark = 255;
constexpr useconds_t kLookForRoomEvery = 200;

// Any thread may use these at any time. Relaxed: they guard no data.
std::atomic<bool> switched_on{true};
std::atomic<int> last_level{1};
std::atomic<trace::Hub*> traced_hub{nullptr};
std::atomic<trace::Lane*> own_lane{nullptr};

// A call that has begun.
struct Frame {
  uint16_t function = 0;  // 0 if it is not recorded.
  bool failed = false;
  bool sends = false;
  uint64_t began = 0;
  uint64_t bytes = 0;
  Record send;
};

// It has no destructor, since exit handlers may call MPI after those have run.
struct Thread {
  Frame& innermost() {
    return depth == 0 || depth >= frames.size() ? (frames[0] = {}) : frames[depth];
  }

  std::array<Frame, 8> frames;  // The first stands in for calls that have none.
  size_t depth = 0;
  uint32_t number = 0;  // From 1, once it has a record.
};
thread_local Thread thread;

uint64_t DigestOf(const ops::MatchKey& key, ops::ProcessId receiver) {
  return ContextDigest(key.context)
      .Add(static_cast<uint64_t>(key.tag) << 32 | static_cast<uint32_t>(key.source))
      .Add(receiver)
      .context()
      .serial;
}

class Recorder final : public Observer {
 public:
  void Open(trace::Hub& hub) {
    shm::Pool pool;  // The worker reads the lane after a spawned world's own memory has gone.
    lane_ = pool.New<trace::Lane>();
    lane_->of_rank = true;
    lane_->world = Driver().site().node().worlds.Find(Self().world)->number;
    lane_->rank = Self().rank;
    lane_->pid = getpid();
    if (hub.profiles) {
      lane_->function_count = 1;
      for (const char* name = kFunctionNames; *name != '\0'; name += std::strlen(name) + 1) {
        ++lane_->function_count;
      }
      lane_->totals = shm::RefTo(pool.NewArray<trace::CallTotals>(lane_->function_count));
    }
    hub.Add(pool, *lane_);
    own_lane.store(lane_, std::memory_order_relaxed);
    traced_hub.store(&hub, std::memory_order_relaxed);
    if (switched_on.load(std::memory_order_relaxed)) {
      hub.recording_ranks.fetch_add(1, std::memory_order_relaxed);
    }
  }

  void OnBegin(uint16_t function) override {
    ++thread.depth;
    Start(function);
  }

  // For the innermost call, which began now unless it says when.
  void Start(uint16_t function, uint64_t began = 0) {
    Frame& frame = thread.innermost() = {};
    if (function == 0 || lane_ == nullptr || !switched_on.load(std::memory_order_relaxed) ||
        thread.depth >= thread.frames.size()) {
      return;
    }
    frame.function = function;
    frame.began = began != 0 ? began : Now();
    Write({.kind = Kind::kBegin, .subject = function, .time = frame.began});
  }

  void OnEnd() override {
    Frame& frame = thread.innermost();
    if (frame.sends && !frame.failed) Tell(frame.send);
    if (frame.function != 0) {
      const uint64_t now = Now();
      Write({.kind = Kind::kEnd, .failed = frame.failed, .time = now});
      if (lane_->totals) Count(frame, now);
    }
    if (thread.depth != 0) --thread.depth;
    if (thread.depth == 0) DeliverEvents();
  }

  void OnArguments(const CallNote& note) override {
    Frame& frame = thread.innermost();
    Record record = RecordOf(note);
    frame.bytes += record.bytes;
    if (note.role == CallNote::Peer::kSentTo && note.peer != kProcNull) {
      frame.sends = true;
      frame.send = AsSend(record, note);
    }
    if (frame.function != 0) Write(record);
  }

  void OnFailure() override { thread.innermost().failed = true; }

  void OnSent(const CallNote& note) override {
    Frame& frame = thread.innermost();
    frame.bytes += note.bytes;
    Record record = AsSend(RecordOf(note), note);
    record.time = frame.began + 1;  // By now it may have arrived.
    Tell(record);
  }

  void OnConcluded(const ops::Operation& operation, const Datatype* type) override {
    const bool is_receive = operation.kind == ops::OperationKind::kReceive;
    if (is_receive ? operation.phase == ops::Phase::kUnmatched : !operation.cancelled) return;
    Record record{.kind = Kind::kReceived, .time = Now()};
    if (!is_receive) {
      // Nobody will receive a send that was cancelled, so its other end is given here.
      record.hidden = true;
      record.value = DigestOf(operation.key, operation.peer);
      return Write(record);
    }
    record.value = DigestOf(operation.key, Self());
    record.bytes = operation.bytes;
    record.comm = ops::CommId(operation.key.context);
    record.type = type != nullptr ? TypeId(*type) : trace::kAbsent;
    record.peer = operation.key.source;
    record.tag = static_cast<int32_t>(operation.key.tag);
    Frame& frame = thread.innermost();
    frame.bytes += record.bytes;
    // An exchange has sent its message, even if what it got is too long.
    if (std::exchange(frame.sends, false)) Tell(frame.send);
    Tell(record);
  }

  // Its records go to the trace, if there is one.
  bool traces() const { return lane_ != nullptr && lane_->capacity != 0; }

  // Each time differs from the last, so that viewers can tell which slice holds it.
  uint64_t Now() { return last_time_ = std::max(shm::MonotonicNanoseconds(), last_time_ + 1); }

  void Write(Record record) { Write({&record, 1}); }
  // The first says when and where. It waits for room, and shows that in the trace.
  void Write(std::span<Record> records) {
    if (!traces()) return;
    if (thread.number == 0) thread.number = ++threads_;
    records[0].thread = thread.number - 1;
    if (lane_->TryAppend(records)) return;
    Record stall{.kind = Kind::kActivity,
                 .subject = static_cast<uint16_t>(trace::Activity::kStall),
                 .thread = records[0].thread,
                 .time = Now()};
    while (!lane_->empty()) usleep(kLookForRoomEvery);
    stall.value = Now() - stall.time;
    while (!lane_->TryAppend(records)) usleep(kLookForRoomEvery);
    lane_->TryAppend({&stall, 1});
  }

 private:
  Record RecordOf(const CallNote& note) {
    Record record{.kind = Kind::kArguments, .time = traces() ? Now() : 0, .bytes = note.bytes};
    if (note.comm != nullptr) record.comm = ops::CommId(note.comm->context());
    if (note.type != nullptr) record.type = TypeId(*note.type);
    if (note.role == CallNote::Peer::kNone) return record;
    record.peer = note.peer;
    record.peer_is_root = note.role == CallNote::Peer::kRoot;
    if (note.role >= CallNote::Peer::kTagged) record.tag = note.tag;
    if (note.peer == kProcNull) record.bytes = 0;
    return record;
  }

  static Record AsSend(Record record, const CallNote& note) {
    const Comm& comm = *note.comm;
    record.kind = Kind::kSent;
    record.value = DigestOf({comm.context(), note.tag, comm.rank()}, comm.peer(note.peer));
    return record;
  }

  // Of an end of a message.
  void Tell(Record record) {
    RaiseEvent(record.kind == Kind::kSent ? EventType::kMessageSent : EventType::kMessageReceived,
               {record.bytes, record.comm, record.peer, record.tag});
    record.hidden = thread.innermost().function == 0;
    Write(record);
  }

  void Count(const Frame& frame, uint64_t now) {
    trace::CallTotals* totals = lane_->totals.get();
    if (totals[0].calls++ == 0) first_call_ = frame.began;
    totals[0].nanoseconds = now - first_call_;
    ++totals[frame.function].calls;
    totals[frame.function].nanoseconds += now - frame.began;
    if (!frame.failed) totals[frame.function].bytes += frame.bytes;
  }

  trace::Lane* lane_ = nullptr;
  uint32_t threads_ = 0;
  uint64_t last_time_ = 0;
  uint64_t first_call_ = 0;
};

constinit Recorder recorder;

}  // namespace

void StartRecording(uint64_t began) {
  const shm::Ref<trace::Hub> hub(Driver().site().node().trace_hub);
  if (!hub) return;
  recorder.Open(*hub);
  CallScope::BecomeObserved(recorder);
  thread.depth = std::max<size_t>(thread.depth, 1);
  recorder.Start(Driver().endpoint().call.load(std::memory_order_relaxed), began);
}

void ObserveMessages() { CallScope::BecomeObserved(recorder); }

int PcontrolLevel() { return last_level.load(std::memory_order_relaxed); }

void Pcontrol(int level) {
  last_level.store(level, std::memory_order_relaxed);
  if (level == 2) {
    const trace::Lane* lane = own_lane.load(std::memory_order_relaxed);
    while (lane != nullptr && !lane->empty()) usleep(kLookForRoomEvery);
  } else if (level == 0 || level == 1) {
    const bool on = level == 1;
    trace::Hub* hub = traced_hub.load(std::memory_order_relaxed);
    if (switched_on.exchange(on, std::memory_order_relaxed) != on && hub != nullptr) {
      hub->recording_ranks.fetch_add(on ? 1 : -1, std::memory_order_relaxed);
    }
  }
}

void Buoy(std::string_view name) {
  if (!recorder.traces() || !switched_on.load(std::memory_order_relaxed)) return;
  name = name.substr(0, kLongestMark);
  std::array<Record, 1 + Record::PlacesFor(kLongestMark)> records;
  records[0] = {.kind = Kind::kMark, .time = recorder.Now(), .bytes = name.size()};
  name.copy(reinterpret_cast<char*>(&records[1]), name.size());
  recorder.Write(std::span(records).first(1 + Record::PlacesFor(name.size())));
}

void PushColor(int red, int green, int blue) {
  uint64_t color = 0;
  for (const int part : {red, green, blue}) {
    if (part < 0 || part > UINT8_MAX) {
      Fail(ErrorClass::kArg, "a part of the colour is %d; each must be from 0 to 255", part);
    }
    color = color << 8 | static_cast<uint64_t>(part);
  }
  recorder.Write({.kind = Kind::kPushColor, .time = recorder.Now(), .value = color});
}

void PopColor() { recorder.Write({.kind = Kind::kPopColor, .time = recorder.Now()}); }

}  // namespace mpid::lib::tools
