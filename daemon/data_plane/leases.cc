#include "daemon/data_plane/leases.h"

#include <optional>

#include "shm/segment.h"

namespace mpid::daemon {

Leases::Leases(const shm::Backing& part) : part_(part), first_(shm::RefTo(part.start()).offset()) {
  free_.Give({first_, part.capacity()});
}

uint64_t Leases::Grant(uint32_t world, uint64_t bytes) {
  if (bytes == 0 || bytes > part_.capacity()) return 0;
  bytes = shm::RoundUp(bytes, shm::kPageSize);
  const std::optional<uint64_t> offset = free_.Take(bytes);
  if (!offset) return 0;
  leases_[*offset] = {bytes, world};
  Fit();
  return *offset;
}

void Leases::End(uint64_t offset) {
  const auto ended = leases_.extract(offset);
  if (!ended) return;
  free_.Give({offset, ended.mapped().bytes});
  Fit();
}

void Leases::EndAllOf(uint32_t world) {
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto [offset, lease] = *next++;
    if (lease.world != world) continue;
    part_.Unback(shm::Ref<std::byte>(offset).get(), lease.bytes);
    End(offset);
  }
}

void Leases::Fit() {
  const auto last = leases_.rbegin();
  part_.SetLength(leases_.empty() ? 0 : last->first + last->second.bytes - first_);
}

}  // namespace mpid::daemon
