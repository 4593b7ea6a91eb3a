// A request to a file server, with a view of nested loops, has any of its words changed. It is
// refused, or each span's data moves within an image of just that span's size.
#include <array>
#include <cstring>
#include <vector>

#include "ops/datatype/compile.h"
#include "ops/io/placement.h"
#include "ops/io/request_check.h"
#include "tests/fuzz.h"

namespace mpid::ops::io {
namespace {

constexpr ProcessId kClient{1, 1};
constexpr uint64_t kMostBytes = 1 << 16;

// It has tables of all three kinds.
TypeMap View() {
  const TypeMap byte = TypeMap::Basic({Element::kUint8, 1});
  TypeMapBuilder blocks;
  for (int64_t block = 0; block < 18; ++block) blocks.Append(byte, block * (block + 3), 2);
  TypeMapBuilder runs;
  runs.Append(byte, 0, 3);
  runs.Append(byte, 5, 1);
  TypeMapBuilder loops;
  loops.Append(std::move(blocks).Finish(), 0, 2, 400);
  loops.Append(std::move(runs).Finish(), 800, 20, 8);
  loops.Append(byte, 1000, 30, 2);
  return std::move(loops).Finish();
}

std::vector<uint64_t> SoundRequest() {
  const CompiledLayout view(View());
  const std::vector<Span> spans = Placement{64, &view.get(), true}.Cut(5, 400, {1024, 1024});
  const Request request{.client = kClient, .displacement = 64, .span_count = spans.size()};
  std::vector<uint64_t> words(
      (sizeof request + spans.size() * sizeof(Span) + view.get().byte_size()) / sizeof(uint64_t));
  auto* head = new (words.data()) Request(request);
  view.CopyTo(
      std::uninitialized_copy(spans.begin(), spans.end(), reinterpret_cast<Span*>(head + 1)));
  return words;
}

std::span<const Span> SpansOf(const Request& request) {
  return {reinterpret_cast<const Span*>(&request + 1), request.span_count};
}

void Move(const Request& request, const Span& span) {
  if (span.one_run || span.high - span.low > kMostBytes) return;
  const auto& view = *reinterpret_cast<const Layout*>(SpansOf(request).data() + request.span_count);
  std::vector<std::byte> image(span.high - span.low);
  std::vector<std::byte> packed(span.bytes);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the sum wraps, as in the server.
  auto* origin = reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(image.data()) +
                                              request.displacement - span.low);
  Pack(view, origin, span.position, span.bytes, packed.data());
  Unpack(view, origin, span.position, span.bytes, packed.data());
}

}  // namespace
}  // namespace mpid::ops::io

// Three bytes make a change.
void mpid::FuzzOne(std::string_view input) {
  using ops::io::Span;
  static const std::vector<uint64_t> sound = ops::io::SoundRequest();
  std::vector<uint64_t> words = sound;
  for (; input.size() >= 3; input.remove_prefix(3)) {
    uint64_t& word = words[static_cast<uint8_t>(input[0]) % words.size()];
    const auto small = uint64_t{static_cast<uint8_t>(input[2])} - 128;  // From -128 to 127.
    const std::array choices{word + small, word + 8 * small, small,
                             word ^ uint64_t{1} << small % 64};
    word = choices[static_cast<uint8_t>(input[1]) % choices.size()];
  }
  const auto& request = *reinterpret_cast<const ops::io::Request*>(words.data());
  // A view whose runs overlap may have any number of bytes in a span, which would only take time.
  const std::span first_spans(reinterpret_cast<const Span*>(&request + 1),
                              reinterpret_cast<const ops::io::Request*>(sound.data())->span_count);
  if (std::ranges::any_of(first_spans,
                          [](const Span& span) { return span.bytes > ops::io::kMostBytes; }))
    return;
  if (!ops::io::IsSoundRequest(std::as_bytes(std::span(words)), ops::io::kClient)) {
    REQUIRE(words != sound);
    return;
  }
  for (const Span& span : ops::io::SpansOf(request)) ops::io::Move(request, span);
}
