// A rank has sends, receives and accesses under way with another node, and a window. That node
// sends the records that would be right, in any order and with any changes. They pass the gateway
// and the engine, run by the rank or by the worker. Each is refused, or leaves all of the rank's
// memory but those buffers as it was. Unchanged and in order, they complete everything.
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "daemon/net/gateway.h"
#include "daemon/net/recording_transport.h"
#include "ops/engine/engine.h"
#include "ops/engine/test_node.h"
#include "ops/reduce/element.h"
#include "ops/rma/window.h"
#include "tests/fuzz.h"

namespace mpid::daemon {
namespace {

using ops::Action;
using ops::Buffer;
using ops::Operation;

constexpr uint64_t kBytes = 400;
constexpr uint64_t kLongBytes = 20'000;  // It travels in a cell.
constexpr uint64_t kGuardBytes = 64;
constexpr std::byte kGuard{0xa5};
const uint64_t kPeer = LaneId{1, 0}.peer();

class Target {
 public:
  explicit Target(bool by_worker) : by_worker_(by_worker) {
    gateway_.SetAddresses(std::make_shared<Gateway::Addresses>(Gateway::Addresses{{"a"}, {"b"}}));
    gateway_.Progress();
    AddMessages();
    for (const ops::Space space : {ops::Space::kRank, ops::Space::kSegment}) AddWindow(space);
    AddAccess(Action::kGet);
    AddAccess(Action::kPut);
    Add(ops::CreditRecord{.eager = 64});
  }

  size_t record_count() const { return records_.size(); }

  // Sets `width` bytes somewhere in the record or its frame, mostly to what is nearly right.
  void Change(size_t which, uint8_t where, uint8_t how, uint8_t value) {
    Batch& frame = records_[which];
    const size_t width = size_t{1} << (how & 3);
    const size_t at = where % (std::min<size_t>(frame.size() - kBeforeWords, 160) / width) * width;
    std::byte* place = (how & 0xc0) == 0xc0 ? &frame[at % kBeforeWords] : &frame[kBeforeWords + at];
    uint64_t word = 0;
    std::memcpy(&word, place, width);
    const uint64_t small = (uint64_t{value} ^ 0x80) - 0x80;  // From -128 to 127.
    const std::array choices{word + small,
                             word + 8 * small,
                             small,
                             uint64_t{1} << value % 64,
                             word ^ uint64_t{1} << value % 64,
                             names_[value % names_.size()],
                             word + kBytes,
                             word - kLongBytes};
    std::memcpy(place, &choices[how >> 2 & 7], width);
  }

  // Throws std::runtime_error if it is refused.
  void Deliver(size_t which) {
    std::span<const std::byte> bytes = records_[which];
    if (bytes.size() <= tuning::kLargestBatched) {
      link_.on_batch(kPeer, bytes);
    } else {
      const Frame frame = TakeFrame(bytes);
      const std::span room =
          link_.blocks.find_room(sizeof(shm::Record) + frame.body.size(), true).bytes;
      reinterpret_cast<shm::Record*>(room.data())
          ->Stamp(static_cast<uint8_t>(frame.kind), room.size());
      std::ranges::copy(frame.body, &room[sizeof(shm::Record)]);
      const Label label{std::bit_cast<uint64_t>(frame.from), std::bit_cast<uint64_t>(frame.to)};
      link_.blocks.on_arrival(kPeer, &label, room);
    }
    Advance();
  }

  bool IsAllDone() const {
    return std::ranges::all_of(operations_, [](const Operation* one) {
      return one->IsDone() && one->fault == ops::Fault::kNone;
    });
  }
  bool AreGuardsIntact() const {
    return std::ranges::all_of(guards_, [](const std::byte* guard) {
      return std::count(guard, guard + kGuardBytes, kGuard) == kGuardBytes;
    });
  }

 private:
  // A frame's head, and the rest of its record's first word.
  static constexpr size_t kBeforeWords = 28;

  ops::TestNode::Rank& rank() { return node_.rank(0); }
  static uint64_t NameOf(const void* object) {
    return shm::RefTo(static_cast<const std::byte*>(object)).offset();
  }

  void Advance() {
    ops::Endpoint& endpoint = rank().driver.endpoint();
    REQUIRE(endpoint.baton.TryAsWorker());
    ops::Actor actor =
        (by_worker_ ? ops::Actor::Worker : ops::Actor::Rank)(rank().driver.site(), endpoint);
    while (ops::Progress(actor)) continue;
    endpoint.baton.Release();
    gateway_.Progress();
  }

  // ASan does not see what the kernel writes for the worker, nor what happens in the segment.
  Buffer NewBuffer(uint64_t bytes, ops::Space space = ops::Space::kRank) {
    const uint64_t all = bytes + 2 * kGuardBytes;
    std::byte* start = space == ops::Space::kRank ? heap_.emplace_back(all).data()
                                                  : rank().pool.NewArray<std::byte>(all);
    for (std::byte* guard : {start, start + kGuardBytes + bytes}) {
      std::fill_n(guards_.emplace_back(guard), kGuardBytes, kGuard);
    }
    return (space == ops::Space::kRank ? Buffer::InRank : Buffer::InSegment)(start + kGuardBytes,
                                                                             bytes, {});
  }

  template <typename Prepare>
  uint64_t Post(Prepare prepare) {
    Operation& operation = *operations_.emplace_back(rank().pool.New<Operation>());
    prepare(operation);
    rank().driver.Post(operation);
    return names_.emplace_back(NameOf(&operation));
  }
  uint64_t Receive(int tag, uint64_t bytes) {
    return Post([&](Operation& one) { one.PrepareReceive({.tag = tag}, NewBuffer(bytes)); });
  }
  uint64_t Send() {
    return Post(
        [&](Operation& one) { one.PrepareSend(node_.process(1), {}, NewBuffer(kBytes), true); });
  }

  template <typename Record>
  void Add(const Record& record, uint64_t payload = 0, std::span<const ops::Piece> pieces = {}) {
    const std::span fields = std::as_bytes(std::span(&record, 1)).subspan(sizeof(shm::Record));
    Batch body(fields.begin(), fields.end());
    std::ranges::copy(std::as_bytes(pieces), std::back_inserter(body));
    body.resize(body.size() + payload, std::byte{1});
    AppendFrame({node_.process(1), node_.process(0), Record::kKind, body}, records_.emplace_back());
  }

  void AddMessages() {
    Receive(1, kBytes);
    Add(ops::EagerRecord{{.tag = 1}}, kBytes);
    const uint64_t receive = Receive(2, kLongBytes + 2 * kBytes);
    Add(ops::RtsRecord{{.tag = 2}, {.send = 8, .bytes = kLongBytes + 2 * kBytes}}, kBytes);
    Add(ops::DataRecord{.receive = receive, .offset = kBytes}, kLongBytes);
    Add(ops::DataRecord{.receive = receive, .offset = kBytes + kLongBytes}, kBytes);
    const uint64_t send = Send();
    Add(ops::FetchRecord{.send = send});
    Add(ops::CtsRecord{.send = send, .end = kBytes});
    Add(ops::FinRecord{.send = Send()});
    Add(ops::RtsRecord{{.tag = 3}, {.send = 16, .bytes = kBytes, .starved = true}});
    Add(ops::FillRecord{.send = 16}, kBytes);
    Add(ops::RtsRecord{{.tag = 4}, {.send = 24, .bytes = kLongBytes}}, kBytes);
    Add(ops::CancelRecord{.send = 24});
  }

  void AddWindow(ops::Space space) {
    const Buffer memory = NewBuffer(kBytes, space);
    ops::Endpoint& endpoint = rank().driver.endpoint();
    auto& window = *rank().pool.New<ops::Window>(space);
    window.regions.Add(endpoint.pool, memory.address, memory.bytes);
    endpoint.window_signet.Stamp(window);
    const uint64_t name = names_.emplace_back(NameOf(&window));
    const auto start = static_cast<int64_t>(memory.address);
    const std::array<ops::Piece, 2> ends{{{start, 96}, {start + int64_t{kBytes} - 96, 96}}};
    const auto add = [&](Action action, ops::Element element, std::span<const ops::Piece> pieces,
                         uint32_t bytes, uint64_t payload) {
      Add(ops::AccessRecord{.action = action,
                            .reduction = {ops::ReduceOp::kSum, element},
                            .piece_count = static_cast<uint32_t>(pieces.size()),
                            .bytes = bytes,
                            .window = name},
          payload, pieces);
    };
    const std::array<ops::Piece, 1> last{{{start + int64_t{kBytes} - 8, 8}}};
    add(Action::kLockExclusive, {}, last, 0, 0);
    add(Action::kPut, {}, ends, 192, 192);
    add(Action::kGet, {}, ends, 192, 0);
    add(Action::kFetchAccumulate, ops::Element::kDouble, ends, 192, 192);
    add(Action::kCompareSwap, ops::Element::kInt64, last, 8, 16);
    add(Action::kUnlock, {}, last, 0, 0);
    add(Action::kBorrowKey, {}, last, 0, 0);
  }

  void AddAccess(Action action) {
    auto& access = *rank().pool.New<ops::Access>(action);
    access.target = {.address = 4096, .bytes = kBytes};
    (action == Action::kGet ? access.result : access.source) = NewBuffer(kBytes);
    const uint64_t name =
        Post([&](Operation& one) { one.PrepareAccess(node_.process(1), shm::RefTo(&access)); });
    Add(ops::AnswerRecord{.bytes = kBytes, .operation = name}, access.result.bytes);
  }

  const bool by_worker_;
  ops::TestNode node_{{0, 1}, {}};
  Sent sent_;
  Lent lent_;
  TransportOptions link_;
  Gateway gateway_{rank().driver.site(),
                   0,
                   [this](TransportOptions options) {
                     link_ = std::move(options);
                     return std::make_unique<RecordingTransport>(sent_, lent_);
                   },
                   {},
                   {.on_rank_lost = [](ops::ProcessId /*rank*/) {}}};
  std::deque<Batch> heap_;
  std::vector<std::byte*> guards_;
  std::vector<Operation*> operations_;
  std::vector<uint64_t> names_;  // Of operations and windows.
  std::vector<Batch> records_;   // Each in its frame.
};

}  // namespace
}  // namespace mpid::daemon

// Four bytes make a change. One that is left over names a record that comes twice.
void mpid::FuzzOne(std::string_view input) {
  const bool is_sound = input.empty();
  daemon::Target target(/*by_worker=*/input.size() % 4 >= 2);
  const size_t count = target.record_count();
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (; input.size() >= 4; input.remove_prefix(4)) {
    const size_t which = static_cast<uint8_t>(input[0]) % count;
    if (static_cast<uint8_t>(input[0]) / count == 0) {
      std::swap(order[which], order[static_cast<uint8_t>(input[1]) % count]);
    } else {
      target.Change(which, input[1], input[2], input[3]);
    }
  }
  if (!input.empty()) {
    const size_t twice = static_cast<uint8_t>(input[0]) % count;
    order.insert(order.begin() + static_cast<ptrdiff_t>(twice), order[twice]);
  }
  try {
    for (const size_t which : order) target.Deliver(which);
    REQUIRE(!is_sound || target.IsAllDone());
  } catch (const std::runtime_error& refusal) {
    REQUIRE(!is_sound &&
            std::string_view(refusal.what()).find("malformed") != std::string_view::npos);
  }
  REQUIRE(target.AreGuardsIntact());
}
