// Two roots meet by three empty messages, so that either can give up by cancelling a receive:
//
//   caller: request ->      <- offer      verdict: confirm or withdraw ->      :acceptor
//
// A caller that gives up sends its verdict without having had the offer.
#include "clientlib/dynamic/ports.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <ctime>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "clientlib/comm/accessors.h"
#include "clientlib/comm/bridge.h"
#include "clientlib/comm/worker_request.h"
#include "clientlib/core/error.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"
#include "proto/setting_table.h"

namespace mpid::lib {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kAskAgainAfter(1);
constexpr size_t kLongestPort = 255;
constexpr size_t kLongestService = 1024;

enum Tag : int64_t { kOffer, kConfirm, kWithdraw, kBridge };

// Never destroyed, for programs' exit handlers.
std::set<std::string, std::less<>>& OpenPorts() {
  static auto& ports = *new std::set<std::string, std::less<>>;
  return ports;
}

void RequireOpenHere(std::string_view port) {
  if (OpenPorts().contains(port)) return;
  Fail(ErrorClass::kPort, "port_name is not a port that this process has open");
}

std::optional<Seconds> TimeoutIn(const Info* info) {
  const std::optional<std::string_view> text = Hint(info, "timeout");
  if (!text) return std::nullopt;
  double seconds = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, seconds);
  if (error != std::errc() || stop != end || !(seconds >= 0)) {
    Fail(ErrorClass::kInfoValue, "timeout is '%s', which is not a number of seconds",
         std::string(*text).c_str());
  }
  return Seconds(seconds);
}

Seconds DefaultTimeout() {
  return Seconds(proto::SettingInEnvironment("MPID_CONNECT_TIMEOUT").number);
}

// One attempt to connect. Its request says who calls in the tag and the source.
struct Call {
  static ops::Context RequestsTo(std::string_view port) {
    return ContextDigest().Add(port).context().On(ops::Plane::kTagged);
  }
  static Call Of(std::string_view port, const ops::MatchKey& request) {
    const auto name = static_cast<uint64_t>(request.tag);
    return {port,
            {static_cast<uint32_t>(name >> 31), static_cast<uint32_t>(name & INT32_MAX)},
            request.source};
  }

  ops::MatchKey request() const {
    return {RequestsTo(port), int64_t{caller.world} << 31 | caller.rank, number};
  }
  ops::MatchKey ToCaller(int64_t tag) const { return {context(), tag, 0}; }
  ops::MatchKey ToAcceptor(int64_t tag) const { return {context(), tag, 1}; }
  ops::Context context() const {
    return ContextDigest().Add(port).Add(caller).Add(number).context().On(ops::Plane::kTagged);
  }

  std::string_view port;
  ops::ProcessId caller;
  int32_t number;  // Among the caller's.
};

// Waits for a posted receive until `keep_waiting`, which is given the time so far, says no. Returns
// whether it has matched.
bool AwaitOrCancel(ops::Operation& receive, const std::function<bool(Seconds)>& keep_waiting) {
  const auto done = [&receive] { return receive.IsDone(); };
  const Clock::time_point start = Clock::now();
  while (!Driver().Test(done)) {
    const Seconds waited = Clock::now() - start;
    if (!keep_waiting(waited)) {
      Driver().Cancel(receive);
      Driver().WaitUntil(done);
      break;
    }
    const timespec pause{0, static_cast<long>(1e9 * std::clamp(waited.count() / 8, 20e-6, 0.05))};
    const CallScope::Released others_may_call;
    nanosleep(&pause, nullptr);
  }
  return !receive.cancelled && receive.fault == ops::Fault::kNone;
}

// False if the process's world has ended.
bool Hold(WorkerRequest how, ops::ProcessId process, WorldHolds& holds) {
  if (process.world == Self().world) return true;
  holds.Add(process.world);
  return AskWorker(how, {"", std::to_string(process.world)}).at(0) == "0";
}

Call AwaitRequest(std::string_view port, std::optional<Seconds> timeout) {
  const OwnedOperation receive;
  receive->PrepareReceive({Call::RequestsTo(port), ops::kAnyTag, ops::kAnySource}, {});
  if (!timeout) {
    PostAndWait(*receive);
  } else {
    Driver().Post(*receive);
    if (!AwaitOrCancel(*receive, [&](Seconds waited) { return waited < *timeout; })) {
      Fail(ErrorClass::kPort, "nobody has connected within %g s", timeout->count());
    }
  }
  return Call::Of(port, receive->key);
}

bool IsConfirmed(const Call& call) {
  try {
    SendAndWait(call.caller, call.ToCaller(kOffer), {});
    return ReceiveAndWait(call.ToAcceptor(ops::kAnyTag), {}, call.caller).tag == kConfirm;
  } catch (const Error& error) {
    if (error.code() != ErrorClass::kProcFailed) throw;
    return false;
  }
}

Bridge Accept(std::string_view port, const Info* info, WorldHolds& holds) {
  RequireOpenHere(port);
  for (;;) {
    const Call call = AwaitRequest(port, TimeoutIn(info));
    if (WorldHolds trial; Hold(WorkerRequest::kHold, call.caller, trial) && IsConfirmed(call)) {
      holds.Add(call.caller.world);
      return {call.caller, call.ToCaller(kBridge), call.ToAcceptor(kBridge)};
    }
  }
}

Bridge Dial(std::string_view port, const Info* info, WorldHolds& holds) {
  static uint32_t calls = 0;
  const Seconds timeout = TimeoutIn(info).value_or(DefaultTimeout());
  const ops::ProcessId acceptor = FindPort(port);
  if (!Hold(WorkerRequest::kWatch, acceptor, holds))
    Fail(ErrorClass::kPort, "the process that opened the port has ended");
  const Call call{port, Self(), static_cast<int32_t>(++calls & INT32_MAX)};
  SendAndWait(acceptor, call.request(), {});
  const OwnedOperation offer;
  offer->PrepareReceive(call.ToCaller(kOffer), {}, acceptor);
  Driver().Post(*offer);
  std::optional<Error> closed;
  Seconds asked_at(0);
  const bool offered = AwaitOrCancel(*offer, [&](Seconds waited) {
    if (waited >= timeout) return false;
    if (waited - asked_at < kAskAgainAfter) return true;
    asked_at = waited;
    try {
      FindPort(port);
    } catch (const Error& error) {
      closed = error;
    }
    return !closed;
  });
  if (ops::IsInterruption(offer->fault) ||
      (offered && !Hold(WorkerRequest::kHold, acceptor, holds))) {
    Fail(ErrorClass::kPort, "the process that opened the port has failed");
  }
  SendAndWait(acceptor, call.ToAcceptor(offered ? kConfirm : kWithdraw), {});
  if (offered) return {acceptor, call.ToAcceptor(kBridge), call.ToCaller(kBridge)};
  if (closed) throw Error(*closed);
  Fail(ErrorClass::kPort,
       "the port's owner has not accepted within %g s; the info key 'timeout' or "
       "MPID_CONNECT_TIMEOUT sets that",
       timeout.count());
}

RefPtr<Comm> Meet(Bridge (*find)(std::string_view, const Info*, WorldHolds&), std::string_view port,
                  const Info* info, int root, Comm& comm) {
  WorldHolds holds;
  std::optional<Bridge> bridge;
  AtRoot(RequireIntra(comm), root, [&] {
    bridge = find(port, info, holds);
    return std::string();
  });
  return Connect(comm, root, bridge);
}

std::string CheckedService(std::string_view service, ErrorClass error) {
  if (service.empty() || service.size() > kLongestService) {
    Fail(error, "service_name has %zu bytes; it must have 1 to %zu", service.size(),
         kLongestService);
  }
  return std::string(service);
}

}  // namespace

std::string OpenPort() {
  return *OpenPorts().insert(AskWorker(WorkerRequest::kOpenPort).at(0)).first;
}

void ClosePort(std::string_view port) {
  RequireOpenHere(port);
  OpenPorts().erase(std::string(port));
  AskWorker(WorkerRequest::kClosePort, {std::string(port)});
}

TemporaryPort::~TemporaryPort() {
  try {
    ClosePort(name_);
  } catch (const Error&) {
    // The worker closes it when this process ends.
  }
}

ops::ProcessId FindPort(std::string_view port) {
  const Words owner =
      AskWorker(WorkerRequest::kFindPort, {std::string(port.substr(0, kLongestPort + 1))},
                ErrorClass::kPort, "cannot connect to the port: ");
  return {static_cast<uint32_t>(proto::NumberIn(owner.at(0))),
          static_cast<uint32_t>(proto::NumberIn(owner.at(1)))};
}

RefPtr<Comm> CommAccept(std::string_view port, const Info* info, int root, Comm& comm) {
  return Meet(Accept, port, info, root, comm);
}

RefPtr<Comm> CommConnect(std::string_view port, const Info* info, int root, Comm& comm) {
  return Meet(Dial, port, info, root, comm);
}

void PublishName(std::string_view service, std::string_view port) {
  if (port.size() > kLongestPort) {
    Fail(ErrorClass::kPort, "port_name has %zu bytes; a port's has at most %zu", port.size(),
         kLongestPort);
  }
  AskWorker(WorkerRequest::kPublish,
            {CheckedService(service, ErrorClass::kService), std::string(port)},
            ErrorClass::kService);
}

void UnpublishName(std::string_view service, std::string_view port) {
  AskWorker(WorkerRequest::kUnpublish,
            {CheckedService(service, ErrorClass::kService), std::string(port)},
            ErrorClass::kService);
}

std::string LookupName(std::string_view service) {
  return AskWorker(WorkerRequest::kLookUp, {CheckedService(service, ErrorClass::kName)},
                   ErrorClass::kName)
      .at(0);
}

}  // namespace mpid::lib
