#include "clientlib/io/hints.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>

#include "clientlib/core/read_file.h"

namespace mpid::lib {
namespace {

constexpr int64_t kSmallestBuffer = 1024;
constexpr std::array<std::string_view, 3> kBufferingNames = {"automatic", "enable", "disable"};

std::optional<int64_t> Positive(const Info* info, std::string_view key, int base = 10) {
  const std::string_view text = Hint(info, key).value_or("0");
  int64_t value = 0;
  const char* end = std::from_chars(text.begin(), text.end(), value, base).ptr;
  return value > 0 && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<bool> Truth(const Info* info, std::string_view key) {
  const std::string_view text = Hint(info, key).value_or("");
  if (EqualIgnoringCase(text, "true")) return true;
  return EqualIgnoringCase(text, "false") ? std::optional(false) : std::nullopt;
}

void ReadBuffering(const Info* info, std::string_view key, Buffering& buffering) {
  if (const std::optional both = Truth(info, "collective_buffering")) {
    buffering = *both ? Buffering::kEnable : Buffering::kDisable;
  }
  for (size_t i = 0; i < kBufferingNames.size(); ++i) {
    if (EqualIgnoringCase(Hint(info, key).value_or(""), kBufferingNames[i])) {
      buffering = static_cast<Buffering>(i);
    }
  }
}

}  // namespace

void FileHints::Update(const Info* info) {
  buffer_size = std::clamp(Positive(info, "cb_buffer_size").value_or(buffer_size), kSmallestBuffer,
                           ops::io::kLargestWindow);
  nodes = Positive(info, "cb_nodes").value_or(nodes);
  striping_unit = Positive(info, "striping_unit").value_or(striping_unit);
  ReadBuffering(info, "romio_cb_read", reads);
  ReadBuffering(info, "romio_cb_write", writes);
  flush_on_close = Truth(info, "mpid_flush_on_close").value_or(flush_on_close != 0) ? 1 : 0;
}

void FileHints::AddTo(Info& info) const {
  info.Set("cb_buffer_size", std::to_string(buffer_size));
  info.Set("cb_nodes", std::to_string(nodes));
  if (striping_unit != 0) info.Set("striping_unit", std::to_string(striping_unit));
  info.Set("romio_cb_read", kBufferingNames[static_cast<size_t>(reads)]);
  info.Set("romio_cb_write", kBufferingNames[static_cast<size_t>(writes)]);
  info.Set("mpid_flush_on_close", flush_on_close != 0 ? "true" : "false");
}

ops::io::Tiling FileHints::TilingFor(int parties) const {
  // A small window is still in the cache when it is written. But each party may send a message for
  // each window, so it grows with their number.
  constexpr uint64_t kShareOfParty = 512 << 10;
  const auto room = static_cast<uint64_t>(buffer_size);
  const auto unit = static_cast<uint64_t>(std::max<int64_t>(striping_unit, 1));
  const uint64_t wanted = std::min(
      kShareOfParty * std::bit_ceil(static_cast<uint64_t>(std::max(parties, 2))), room / 2);
  if (unit > wanted) return {unit, std::min(unit, room)};
  return {wanted / unit * unit, wanted / unit * unit};
}

uint32_t FileHints::WindowsAtOnce(const ops::io::Tiling& tiling) const {
  return static_cast<uint32_t>(std::min<uint64_t>(buffer_size / tiling.window, 4));
}

std::string ReadSiteHints() {
  const char* path = std::getenv("ROMIO_HINTS");
  return path != nullptr ? ReadFile(path) : "";
}

RefPtr<Info> ParseSiteHints(std::string_view text) {
  const auto take_word = [](std::string_view& line) {
    constexpr std::string_view kBlanks = " \t\r";
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(kBlanks)));
    const std::string_view word = line.substr(0, line.find_first_of(kBlanks));
    line.remove_prefix(word.size());
    return word;
  };
  if (constexpr std::string_view kMark = "\xef\xbb\xbf"; text.starts_with(kMark)) {
    text.remove_prefix(kMark.size());
  }
  RefPtr<Info> hints = MakeRef<Info>();
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    const std::string_view key = take_word(line);
    const std::string_view value = take_word(line);
    if (!value.empty() && !key.starts_with('#') && key.size() <= Info::kLongestKey &&
        value.size() <= Info::kLongestValue && !Hint(hints.get(), key)) {
      hints->Set(key, value);
    }
  }
  return hints;
}

unsigned PermissionsIn(const Info* info) {
  return static_cast<unsigned>(Positive(info, "file_perm", 8).value_or(0666) & 0777);
}

}  // namespace mpid::lib
