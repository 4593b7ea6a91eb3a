#include "ops/io/request_check.h"

#include <algorithm>

#include "ops/io/placement.h"
#include "ops/io/protocol.h"
#include "ops/untrusted.h"

namespace mpid::ops::io {
namespace {

bool IsTag(int64_t tag) { return tag >= 0 && tag < INT64_MAX; }

bool IsSound(const Span& span) {
  return AreFlags(span.one_run) && IsTag(span.tag) && span.window <= span.low &&
         span.low < span.high && span.high - span.window <= kLargestWindow && span.bytes != 0 &&
         EndsBy(span.position, span.bytes, UINT64_MAX) &&
         (!span.one_run || span.bytes == span.high - span.low);
}

bool StaysWithin(const Span& span, const Placement& view) {
  bool stays = true;
  view.ForEachRun(span.position, span.bytes, [&](uint64_t offset, uint64_t bytes) {
    return stays = offset >= span.low && EndsBy(offset, bytes, span.high);
  });
  return stays;
}

}  // namespace

bool IsSoundRequest(std::span<const std::byte> message, ProcessId sender) {
  if (message.size() < sizeof(Request)) return false;
  const auto& request = *reinterpret_cast<const Request*>(message.data());
  if (request.client != sender || !IsTag(request.reply_tag) || request.verb > Verb::kAbandon ||
      !AreFlags(request.atomic) || request.parties == 0 || request.depth == 0 ||
      request.layout != 0 ||
      request.span_count > (message.size() - sizeof request) / sizeof(Span)) {
    return false;
  }
  const std::span spans(reinterpret_cast<const Span*>(&request + 1), request.span_count);
  if (!std::ranges::all_of(spans, IsSound)) return false;
  if (std::ranges::all_of(spans, &Span::one_run)) return true;
  const std::span<const std::byte> block = message.subspan(sizeof request + spans.size_bytes());
  if (!IsWellFormedLayout(block)) return false;
  const Placement view{request.displacement, reinterpret_cast<const Layout*>(block.data())};
  return std::ranges::all_of(
      spans, [&view](const Span& span) { return span.one_run || StaysWithin(span, view); });
}

}  // namespace mpid::ops::io
