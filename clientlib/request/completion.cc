#include "clientlib/request/completion.h"

#include <optional>
#include <utility>

#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {
namespace {

template <typename Done, typename Show>
bool Drive(Completion how, Done done, Show show) {
  if (how != Completion::kWait) return Driver().Test(done);
  Driver().WaitUntil(done, show);
  return true;
}

Request* Active(Request* request) {
  return request != nullptr && request->active() ? request : nullptr;
}

[[gnu::noinline]] void ShowIncomplete(Requests requests, size_t first, ops::WaitRecord& record) {
  for (size_t i = first; i < requests.size() && !record.overflowed(); ++i) {
    Request* request = Active(requests[i]);
    if (request != nullptr && !request->IsComplete()) request->Show(record);
  }
}

// Hands a complete request's outcome to the program. One that failed is concluded all the same,
// unless it is a wildcard receive that is only suspended.
template <typename Clear>
void Collect(Completion how, Request& request, Status& status, Clear clear) {
  if (how == Completion::kLook) return request.Describe(status);
  const RefPtr<Request> held = &request;
  const auto conclude = [&] {
    if (!request.persistent()) clear();
    request.Conclude();
  };
  try {
    request.Describe(status);
  } catch (const Error& error) {
    if (error.code() != ErrorClass::kProcFailedPending) conclude();
    throw;
  }
  conclude();
}

[[gnu::noinline]] void Collect(Completion how, HandleVariable<Request> request, Status& status) {
  Collect(how, *request, status, [&request] { request.Clear(); });
}

// Collects several requests, and reports their errors in their statuses.
class Collector {
 public:
  Collector(Completion how, Requests requests, StatusArray statuses)
      : how_(how), requests_(requests), statuses_(statuses) {}

  // `request` is the one at `index`.
  [[gnu::noinline]] void Add(Request& request, size_t index, size_t status_index) {
    Status status = Status::Empty();
    try {
      Collect(how_, request, status, [&] { requests_.Clear(index, request); });
    } catch (const Error& error) {
      status.error = error.code();
      has_lost_peer_ |= error.code() == ErrorClass::kProcFailed;
      if (!first_error_) {
        first_error_ = error;
        first_failed_ = index;
      }
    }
    statuses_.Set(status_index, status);
  }

  void AddPending(size_t index) { statuses_.Set(index, {.error = ErrorClass::kPending}); }

  bool has_lost_peer() const { return has_lost_peer_; }

  void Finish() const {
    if (first_error_) {
      FailOn(first_error_->source(), ErrorClass::kInStatus, "array_of_requests[%zu]: %s",
             first_failed_, first_error_->what());
    }
  }

 private:
  Completion how_;
  Requests requests_;
  StatusArray statuses_;
  std::optional<Error> first_error_;
  size_t first_failed_ = 0;
  bool has_lost_peer_ = false;
};

bool AnyActive(Requests requests) {
  for (size_t i = 0; i < requests.size(); ++i) {
    if (Active(requests[i]) != nullptr) return true;
  }
  return false;
}

[[gnu::always_inline]] inline bool IsReady(Request* request) {
  return Active(request) != nullptr && request->IsComplete();
}

[[gnu::noinline]] bool TestAll(Requests requests) {
  size_t next = 0;
  return Driver().Test([&] {
    while (next < requests.size() && (Active(requests[next]) == nullptr || IsReady(requests[next])))
      ++next;
    return next == requests.size();
  });
}

// Once one request has lost its peer, a wait for all of them gives up: the others may be waiting
// for ranks that wait for this one to react to the failure.
class LossWatch {
 public:
  LossWatch(Requests requests, const Collector& collector)
      : requests_(requests), collector_(collector) {}

  bool GivesUp() {
    const uint32_t now = Driver().endpoint().troubles.casualties();
    if (std::exchange(casualties_, now) != now) [[unlikely]] {
      Look();
    }
    return gave_up_ || collector_.has_lost_peer();
  }

 private:
  [[gnu::cold]] void Look() {
    for (size_t i = 0; i < requests_.size(); ++i) {
      gave_up_ |= Active(requests_[i]) != nullptr && requests_[i]->HasLostPeer();
    }
  }

  Requests requests_;
  const Collector& collector_;
  uint32_t casualties_ = 0;
  bool gave_up_ = false;
};

std::optional<size_t> FindReady(Completion how, Requests requests) {
  std::optional<size_t> ready;
  Drive(
      how,
      [&] {
        for (size_t i = 0; !ready && i < requests.size(); ++i) {
          if (IsReady(requests[i])) ready = i;
        }
        return ready.has_value();
      },
      [&](ops::WaitRecord& record) {
        record.for_any = true;
        ShowIncomplete(requests, 0, record);
      });
  return ready;
}

// Collects the requests from `next` on for as long as that is plain. Returns the one that it has
// stopped at, or null after the last.
Request* CollectEachPlain(Completion how, const Requests requests, const StatusArray statuses,
                          size_t& next) {
  const bool may_be_plain = how != Completion::kLook && CallScope::observer() == nullptr;
  for (size_t i = next; i < requests.size(); ++i) {
    const auto describe_if_plain = [&](const Request& request) {
      return request.CollectIfOver(!statuses.ignored(), [&](Status status) {
        status.error = ErrorClass::kSuccess;
        statuses.Set(i, status);
      });
    };
    if (may_be_plain && requests.ClearIf(i, describe_if_plain)) [[likely]] {
      continue;
    }
    if (Request* request = Active(requests[i])) {
      next = i;
      return request;
    }
    statuses.Set(i, Status::Empty());
  }
  next = requests.size();
  return nullptr;
}

// The same, with a copy of the loop for the usual arguments.
[[gnu::hot, gnu::noinline, gnu::flatten]] Request* CollectPlain(Completion how, Requests requests,
                                                                StatusArray statuses,
                                                                size_t& next) {
  return how == Completion::kWait && statuses.ignored()
             ? CollectEachPlain(Completion::kWait, requests, {}, next)
             : CollectEachPlain(how, requests, statuses, next);
}

[[gnu::hot, gnu::noinline, gnu::flatten]] bool Advance(Completion how, Request& request) {
  return Drive(
      how, [&request] { return request.IsComplete(); },
      [&request](ops::WaitRecord& record) { request.Show(record); });
}

}  // namespace

[[gnu::hot]] bool CompleteOne(Completion how, HandleVariable<Request> request, Status& status) {
  if (Active(request.get()) == nullptr) {
    status = Status::Empty();
    return true;
  }
  if (!request->IsOverPlainly() && !Advance(how, *request)) return false;
  if (how != Completion::kLook && CallScope::observer() == nullptr &&
      request->CollectIfOver(true, [&status](const Status& found) { status = found; })) [[likely]] {
    request.Clear();
  } else {
    Collect(how, request, status);
  }
  return true;
}

bool RequestGetStatus(Request* request, Status& status) {
  return CompleteOne(Completion::kLook, {request, nullptr, 0}, status);
}

// A wait collects each request as soon as it can, while the later ones are still on their way.
[[gnu::hot, gnu::flatten]] bool CompleteAll(Completion how, Requests requests,
                                            StatusArray statuses) {
  if (how != Completion::kWait && !TestAll(requests)) return false;
  Collector collector(how, requests, statuses);
  LossWatch losses(requests, collector);
  for (size_t i = 0; Request* request = CollectPlain(how, requests, statuses, i); ++i) {
    Driver().WaitUntil(
        [&] {
          if (how != Completion::kLook && request->IsOverPlainly()) {
            request = CollectPlain(how, requests, statuses, i);
          }
          return request == nullptr || request->IsComplete() || losses.GivesUp();
        },
        [&](ops::WaitRecord& record) { ShowIncomplete(requests, i, record); });
    if (request == nullptr) break;
    if (request->IsComplete()) {
      collector.Add(*request, i, i);
    } else {
      collector.AddPending(i);
    }
  }
  collector.Finish();
  return true;
}

bool CompleteAny(Completion how, Requests requests, int& index, Status& status) {
  index = kUndefined;
  if (!AnyActive(requests)) {
    status = Status::Empty();
    return true;
  }
  const std::optional<size_t> ready = FindReady(how, requests);
  if (!ready) return false;
  index = static_cast<int>(*ready);
  Request& request = *requests[*ready];
  Collect(how, request, status, [&] { requests.Clear(*ready, request); });
  return true;
}

void CompleteSome(Completion how, Requests requests, int& count, std::span<int> indices,
                  StatusArray statuses) {
  count = kUndefined;
  if (!AnyActive(requests)) return;
  count = 0;
  // What has arrived for the others counts too, or a busy first request would starve them.
  if (Driver().unsettled()) Driver().Settle();
  Driver().CatchUp();
  // A test has just made its progress, so it looks at each request once.
  const size_t first = how == Completion::kWait ? FindReady(how, requests).value_or(0) : 0;
  Collector collector(how, requests, statuses);
  for (size_t i = first; i < requests.size(); ++i) {
    if (!IsReady(requests[i])) continue;
    const auto place = static_cast<size_t>(count++);
    indices[place] = static_cast<int>(i);
    collector.Add(*requests[i], i, place);
  }
  // A program that polls in vain must still make room for senders, and give up its core.
  if (count == 0) Driver().Test([] { return false; });
  collector.Finish();
}

void Startall(Requests requests) {
  for (size_t i = 0; i < requests.size(); ++i) {
    if (requests[i] == nullptr) {
      Fail(ErrorClass::kRequest, "array_of_requests[%zu] is MPI_REQUEST_NULL", i);
    }
  }
  for (size_t i = 0; i < requests.size(); ++i) requests[i]->Start();
}

}  // namespace mpid::lib
