#include "clientlib/abi/comm_attributes.h"

#include <array>
#include <optional>

#include "clientlib/abi/values.h"
#include "clientlib/dynamic/schema.h"
#include "clientlib/env/error_codes.h"
#include "clientlib/env/inquiry.h"
#include "clientlib/env/lam_attributes.h"

namespace mpid::lib::abi {
namespace {

void* PredefinedValue(NamedKeyval key) {
  if (key == NamedKeyval::kLamColl) return const_cast<char*>(kCollectivesName);
  if (key == NamedKeyval::kLastUsedCode) return &LastUsedCode();
  const std::optional<int> value =
      key == NamedKeyval::kLamUniverseNnodes ? UniverseNodes() : PredefinedAttribute(key);
  if (!value) return nullptr;
  static std::array<int, kNamedKeyvalCount> values;
  const bool is_rank = key == NamedKeyval::kHost || key == NamedKeyval::kIo;
  return &(values[static_cast<size_t>(key)] = is_rank ? WriteRank(*value) : *value);
}

}  // namespace

bool GetAttribute(Comm& comm, const Keyval& key, void*& value) {
  const std::optional<void*> cached = comm.attributes().Get(key);
  value = key.predefined() ? PredefinedValue(key.predefined_name<NamedKeyval>())
                           : cached.value_or(nullptr);
  return cached || value != nullptr;
}

}  // namespace mpid::lib::abi
