#include "daemon/inspect/debug_state_reader.h"

#include <cstring>

namespace mpid::daemon {
namespace {

template <typename T>
std::vector<T> Read(const ops::ShownList<T>& list) {
  constexpr int kTries = 16;
  constexpr size_t kMostItems = size_t{1} << 20;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const uint64_t version = list.version();
    std::vector<T> copies;
    for (const T* item = Checked(list.first());
         item != nullptr && list.IsStill(version) && copies.size() < kMostItems;
         item = Checked(copies.back().next)) {
      copies.push_back(*item);
    }
    if (list.IsStill(version)) return copies;
  }
  return {};
}

}  // namespace

std::string FunctionName(const ops::Node& node, uint16_t call) {
  constexpr uint64_t kLongestName = 63;
  // Pairs with the store by which a rank publishes the names.
  uint64_t at = node.function_names.load(std::memory_order_acquire);
  while (const char* name = call != 0 ? Checked(shm::Ref<char>(at), kLongestName) : nullptr) {
    const size_t length = strnlen(name, kLongestName);
    if (length == 0 || --call == 0) return {name, length};
    at += length + 1;
  }
  return {};
}

std::vector<ops::WaitRecord> ReadWaits(const ops::Endpoint& endpoint) {
  return Read(endpoint.debug_state.waits);
}

std::vector<ops::Label> ReadLabels(const ops::Endpoint& endpoint) {
  return Read(endpoint.debug_state.labels);
}

std::optional<ops::ProcessId> MemberOf(const ops::Members& members, int64_t rank) {
  if (rank < 0 || rank >= members.size ||
      (members.listed && Checked(members.listed, members.size) == nullptr)) {
    return std::nullopt;
  }
  return members[static_cast<int>(rank)];
}

uint16_t CallOf(const ops::Endpoint& endpoint) {
  // Relaxed: it is only shown.
  if (const uint16_t call = endpoint.call.load(std::memory_order_relaxed)) return call;
  const uint64_t version = endpoint.debug_state.waits.version();
  const ops::WaitRecord* sleeper = Checked(endpoint.debug_state.waits.first());
  const uint16_t call = sleeper != nullptr ? sleeper->call : 0;
  return endpoint.debug_state.waits.IsStill(version) ? call : 0;
}

}  // namespace mpid::daemon
