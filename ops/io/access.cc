#include "ops/io/access.h"

#include <algorithm>
#include <utility>

namespace mpid::ops::io {
namespace {

// Reading through a hole this large costs about as much as one more request does.
constexpr uint64_t kLargestHoleRead = 16 << 10;

}  // namespace

Access::Access(Workshop& shop, int fd, std::vector<Petition> petitions, int error)
    : shop_(shop),
      fd_(fd),
      petitions_(std::move(petitions)),
      first_(petitions_[0].request()),
      write_(first_.verb == Verb::kWrite),
      error_(error) {
  for (const Petition& petition : petitions_) {
    for (const Span& span : petition.spans()) parts_.push_back({&petition, &span});
  }
  // Stable, so that where writes overlap the same party wins in every window.
  std::stable_sort(parts_.begin(), parts_.end(), [](const Part& left, const Part& right) {
    return left.span->window < right.span->window;
  });
}

bool Access::Advance() {
  bool advanced = false;
  for (Window& window : windows_) advanced |= Advance(window);
  while (!windows_.empty() && windows_.front().stage == Stage::kFinished) windows_.pop_front();
  // One at a time, so that the first reaches the storage before the engine copies the second.
  if (next_part_ == parts_.size() || windows_.size() >= first_.depth) return advanced;
  OpenWindow();
  return true;
}

void Access::Answer() {
  for (const Petition& petition : petitions_) {
    shop_.port.Answer(petition.request(), {.error = error_});
  }
}

Placement Access::PlacementOf(const Part& part) {
  const Span& span = *part.span;
  if (span.one_run) return {span.low - span.position};
  return {part.petition->request().displacement, part.petition->layout().get()};
}

uint64_t Access::BytesBefore(const Part& part, uint64_t end_of_file) {
  if (part.span->high <= end_of_file) return part.span->bytes;
  uint64_t found = 0;
  PlacementOf(part).ForEachRun(part.span->position, part.span->bytes,
                               [&](uint64_t offset, uint64_t bytes) {
                                 if (offset >= end_of_file) return false;
                                 found += std::min(bytes, end_of_file - offset);
                                 return offset + bytes <= end_of_file;
                               });
  return found;
}

void Access::OpenWindow() {
  const size_t first = next_part_;
  uint64_t low = UINT64_MAX;
  uint64_t high = 0;
  for (; next_part_ < parts_.size(); ++next_part_) {
    const Span& span = *parts_[next_part_].span;
    if (span.window != parts_[first].span->window) break;
    low = std::min(low, span.low);
    high = std::max(high, span.high);
  }
  Window& window = windows_.emplace_back();
  window.parts = std::span(parts_).subspan(first, next_part_ - first);
  window.image = shop_.port.Allocate(high - low);
  window.transfer = {.fd = fd_, .write = write_, .image = window.image.get(), .image_offset = low};
  if (window.parts.size() == 1 && window.parts[0].span->one_run) {
    window.transfer.runs = {{low, high - low}};
  } else {
    shop_.coverage.Reset(low, high);
    for (const Part& part : window.parts) {
      PlacementOf(part).ForEachRun(part.span->position, part.span->bytes,
                                   [this](uint64_t offset, uint64_t bytes) {
                                     shop_.coverage.Add(offset, bytes);
                                     return true;
                                   });
    }
    window.transfer.runs = shop_.coverage.Runs(write_ ? 0 : kLargestHoleRead);
  }
  if (write_) {
    window.stage = Stage::kExchanging;
    Exchange(window);
  } else {
    Store(window);
  }
}

bool Access::Advance(Window& window) {
  switch (window.stage) {
    case Stage::kExchanging: {
      const bool advanced = Exchange(window);
      if (window.exchanged < window.parts.size()) return advanced;
      window.stage = Stage::kFinished;
      if (write_) Store(window);
      return true;
    }
    case Stage::kStoring:
      // Pairs with the store by which the storage ends its work.
      if (!window.stored.load(std::memory_order_acquire)) return false;
      if (error_ == 0) error_ = window.transfer.error;
      window.stage = write_ ? Stage::kFinished : Stage::kExchanging;
      return true;
    case Stage::kFinished:
      break;
  }
  return false;
}

bool Access::Exchange(Window& window) {
  // Atomic writes that overlap must not mix, so each waits for the one before.
  const bool in_turn = write_ && first_.atomic;
  for (bool advanced = false;; advanced = true) {
    const size_t begun = window.exchanges.size();
    if (window.exchanged < begun && window.exchanges[window.exchanged]->IsDone()) {
      // The image lacks the bytes of a party that was lost.
      if (write_ && window.exchanges[window.exchanged]->fault == Fault::kLost) error_ = kLostError;
      ++window.exchanged;
    } else if (begun < window.parts.size() && (!in_turn || window.exchanged == begun)) {
      BeginExchange(window, window.parts[begun]);
    } else {
      return advanced;
    }
  }
}

void Access::BeginExchange(Window& window, const Part& part) {
  const Span& span = *part.span;
  const Request& request = part.petition->request();
  const Transfer& transfer = window.transfer;
  Buffer buffer = Buffer::InSegment(transfer.ImageOf(span.low), span.bytes);
  if (!span.one_run) {
    buffer.address += request.displacement - span.low;
    buffer.layout = part.petition->layout();
  }
  Operation& operation = *window.exchanges.emplace_back(shop_.port.New<Operation>());
  const MatchKey key = KeyOf(request.client, span.tag);
  if (write_) {
    operation.PrepareReceive(key, buffer, request.client);
  } else {
    buffer.bytes = error_ == 0 ? BytesBefore(part, transfer.end_of_file) : 0;
    operation.PrepareSend(request.client, key, buffer, false);
  }
  operation.skip = span.one_run ? 0 : span.position;
  shop_.port.Post(operation);
}

void Access::Store(Window& window) {
  window.stage = Stage::kStoring;
  // After an error the storage is left alone, but every party's messages must still be matched.
  if (error_ != 0) return window.stored.store(true, std::memory_order_relaxed);
  Traffic& traffic = shop_.traffic;
  (write_ ? traffic.writes : traffic.reads).Add(window.transfer.runs.size());
  for (const Run& run : window.transfer.runs) {
    (write_ ? traffic.bytes_written : traffic.bytes_read).Add(run.bytes);
  }
  shop_.storage.Start(window.transfer, window.stored);
}

}  // namespace mpid::ops::io
