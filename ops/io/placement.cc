#include "ops/io/placement.h"

#include <unordered_map>

namespace mpid::ops::io {
namespace {

// Enough of a stretch of runs to tell how the next one follows it.
struct Outline {
  int64_t first_start = 0;
  int64_t last_start = 0;
  int64_t last_end = 0;
  Sequence sequence = Sequence::kAscending;

  void Meet(int64_t next_start) {
    if (next_start < last_end) sequence = std::max(sequence, Sequence::kOverlapping);
    if (next_start < last_start) sequence = Sequence::kDescending;
  }
};

int64_t Moved(int64_t place, uint64_t distance) {
  return static_cast<int64_t>(static_cast<uint64_t>(place) + distance);
}

class Outliner {
 public:
  Outline Of(const Shape& shape) {
    Outline item = shape.parts ? OfParts(*shape.parts)
                               : Outline{.last_end = static_cast<int64_t>(shape.item_bytes)};
    if (shape.count > 1) item.Meet(Moved(item.first_start, shape.stride));
    const uint64_t last = shape.displacement + (shape.count - 1) * shape.stride;
    return {Moved(item.first_start, shape.displacement), Moved(item.last_start, last),
            Moved(item.last_end, last), item.sequence};
  }

 private:
  Outline OfParts(const std::vector<Shape>& parts) {
    if (const auto found = known_.find(&parts); found != known_.end()) return found->second;
    Outline whole = Of(parts[0]);
    for (const Shape& part : std::span(parts).subspan(1)) {
      const Outline next = Of(part);
      whole.Meet(next.first_start);
      whole = {whole.first_start, next.last_start, next.last_end,
               std::max(whole.sequence, next.sequence)};
    }
    return known_[&parts] = whole;
  }

  // A type may use another many times over, at many levels.
  std::unordered_map<const std::vector<Shape>*, Outline> known_;
};

// Adds a run that lies in one window.
void Extend(std::vector<Span>& spans, uint64_t window, uint64_t offset, uint64_t position,
            uint64_t bytes) {
  if (spans.empty() || spans.back().window != window) {
    spans.push_back(
        {.window = window, .low = offset, .high = offset, .position = position, .one_run = true});
  }
  Span& span = spans.back();
  span.one_run = span.one_run && offset == span.high;
  span.low = std::min(span.low, offset);
  span.high = std::max(span.high, offset + bytes);
  span.bytes += bytes;
}

}  // namespace

Sequence SequenceOf(const Shape& shape) { return Outliner().Of(shape).sequence; }

uint64_t Placement::OffsetOf(uint64_t position) const {
  if (layout == nullptr) return displacement + position;
  Piece piece;
  Cursor(*layout, position).Next({&piece, 1}, 1);
  return displacement + static_cast<uint64_t>(piece.displacement);
}

uint64_t Placement::FirstAtOrAfter(uint64_t offset, uint64_t from, uint64_t to) const {
  while (from < to) {
    const uint64_t middle = from + (to - from) / 2;
    if (OffsetOf(middle) < offset) {
      from = middle + 1;
    } else {
      to = middle;
    }
  }
  return from;
}

std::vector<Span> Placement::Cut(uint64_t position, uint64_t bytes, const Tiling& tiling) const {
  std::vector<Span> spans;
  if (layout == nullptr || !ascending) {
    ForEachRun(position, bytes, [&](uint64_t offset, uint64_t length) {
      for (const uint64_t end = offset + length; offset < end;) {
        const uint64_t window = tiling.StartOfWindow(offset);
        const uint64_t part = std::min(end, tiling.EndOfWindow(window)) - offset;
        Extend(spans, window, offset, position, part);
        offset += part;
        position += part;
      }
      return true;
    });
    return spans;
  }
  // By search, so that the time to start an access does not grow with the number of its runs.
  for (const uint64_t end = position + bytes; position < end;) {
    const uint64_t low = OffsetOf(position);
    const uint64_t window = tiling.StartOfWindow(low);
    const uint64_t limit = tiling.EndOfWindow(window);
    const uint64_t next =
        FirstAtOrAfter(limit, position, position + std::min(end - position, limit - low));
    const uint64_t high = OffsetOf(next - 1) + 1;
    spans.push_back({.window = window,
                     .low = low,
                     .high = high,
                     .position = position,
                     .bytes = next - position,
                     .one_run = high - low == next - position});
    position = next;
  }
  return spans;
}

}  // namespace mpid::ops::io
