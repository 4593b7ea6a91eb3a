#include "clientlib/comm/accessors.h"

#include <algorithm>
#include <string>

#include "clientlib/comm/group_algebra.h"
#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

constexpr char kAssertions[][56] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
};

RefPtr<Info> DefaultHints() {
  RefPtr<Info> hints = MakeRef<Info>();
  for (const char* key : kAssertions) hints->Set(key, "false");
  hints->Set(kMemoryKindsKey, kMemoryKinds);
  return hints;
}

struct Hints : CommState {
  static constexpr Place kPlace = Place::kHints;

  RefPtr<Info> info = DefaultHints();
};

}  // namespace

Comm& RequireIntra(Comm& comm, const char* name) {
  if (comm.is_inter()) Fail(ErrorClass::kComm, "%s cannot be an intercommunicator", name);
  return comm;
}

Comm& RequireInter(Comm& comm, const char* name) {
  if (!comm.is_inter()) Fail(ErrorClass::kComm, "%s must be an intercommunicator", name);
  return comm;
}

Comparison CommCompare(const Comm& a, const Comm& b) {
  if (&a == &b) return Comparison::kIdent;
  if (a.is_inter() != b.is_inter()) return Comparison::kUnequal;
  // The enumeration runs from the most alike to the least.
  return std::max({Comparison::kCongruent, GroupCompare(a.group(), b.group()),
                   GroupCompare(a.peers(), b.peers())});
}

void CommSetName(Comm& comm, std::string_view name) {
  comm.set_name(std::string(name.substr(0, name.find_last_not_of(' ') + 1)));
}

void CommSetInfo(Comm& comm, const Info* info) {
  for (const char* key : kAssertions) {
    const auto value = Hint(info, key);
    if (value == "true" || value == "false") comm.state<Hints>().info->Set(key, *value);
  }
  constexpr std::string_view kAssertedKinds = "mpi_assert_memory_alloc_kinds";
  if (const auto kinds = Hint(info, kAssertedKinds);
      kinds && SupportedMemoryKinds(*kinds) == kinds) {
    comm.state<Hints>().info->Set(kAssertedKinds, *kinds);
  }
}

RefPtr<Info> CommGetInfo(const Comm& comm) {
  const auto* hints = comm.state_if_any<Hints>();
  return hints != nullptr ? MakeRef<Info>(hints->info->entries()) : DefaultHints();
}

}  // namespace mpid::lib
