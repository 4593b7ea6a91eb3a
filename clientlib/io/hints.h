// The hints that steer access to a file, under ROMIO's names, and the plan that follows from them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "clientlib/core/info.h"
#include "ops/io/placement.h"

namespace mpid::lib {

// Whether collective data goes to the aggregator of its domain, or to the rank's own node.
enum class Buffering : int64_t { kAutomatic, kEnable, kDisable };

// All numbers, none negative, so that the first rank's can travel in a reduction.
struct FileHints {
  // Unknown keys, and values that make no sense, change nothing.
  void Update(const Info* info);
  void AddTo(Info& info) const;

  // For an access by so many ranks.
  ops::io::Tiling TilingFor(int parties) const;
  uint32_t WindowsAtOnce(const ops::io::Tiling& tiling) const;

  int64_t buffer_size = int64_t{16} << 20;
  int64_t nodes = INT32_MAX;
  int64_t striping_unit = 0;  // Unknown.
  Buffering reads = Buffering::kAutomatic;
  Buffering writes = Buffering::kAutomatic;
  int64_t flush_on_close = 1;
};

// The text of the file that ROMIO_HINTS names, by which sites and scripts set hints for programs
// that they cannot change. As in ROMIO, one that cannot be read counts as empty.
std::string ReadSiteHints();
// Each line has a key and a value, or starts with '#'. The first for a key counts.
RefPtr<Info> ParseSiteHints(std::string_view text);

// The permissions of a new file, before the umask.
unsigned PermissionsIn(const Info* info);

}  // namespace mpid::lib
