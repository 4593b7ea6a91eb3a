#include "shm/segment.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <string>

namespace mpid::shm {
namespace {

constexpr uint32_t kMagic = 0x6469706d;  // "mpid"
// Valgrind cannot map much more than both together.
constexpr Segment::Capacities kLargestDefault{uint64_t{16} << 30, uint64_t{32} << 30};
// A lower limit on the size of files is worked round, at the costs that backing.h names.
constexpr uint64_t kLeastUnderFileLimit = uint64_t{4} << 30;
// With a quarter more each time, ranks seldom have to ask, and little is there unused.
constexpr uint64_t kLeastGrowth = uint64_t{8} << 20;

// Pages that were released. It is one word, so that a process takes some in one step.
struct Gap {
  uint32_t first;
  uint32_t count;
};

struct Header {
  uint32_t magic = kMagic;
  uint32_t version = kLayoutVersion;
  uint64_t root = 0;
  std::atomic<uint64_t> next{kPageSize};
  std::array<std::atomic<uint64_t>, 32> gaps{};  // The largest.
};

Header& header() { return *reinterpret_cast<Header*>(segment_base); }

// The offset, or 0.
uint64_t ClaimFromGap(uint64_t bytes) {
  const uint64_t pages = RoundUp(bytes, kPageSize) / kPageSize;
  for (std::atomic<uint64_t>& offered : header().gaps) {
    // Relaxed: the pages hold nothing, and the kernel has emptied them before they are offered.
    uint64_t word = offered.load(std::memory_order_relaxed);
    while (std::bit_cast<Gap>(word).count >= pages) {
      const auto gap = std::bit_cast<Gap>(word);
      const Gap rest{static_cast<uint32_t>(gap.first + pages),
                     static_cast<uint32_t>(gap.count - pages)};
      if (offered.compare_exchange_weak(word, std::bit_cast<uint64_t>(rest),
                                        std::memory_order_relaxed)) {
        return gap.first * kPageSize;
      }
    }
  }
  return 0;
}

// Valgrind warns of a range that is still exempt when the process ends.
[[gnu::destructor]] void EndValgrindExemption() {
  if (segment_base == nullptr) return;
  VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(segment_base, Segment::Current().mapped_bytes());
}

}  // namespace

Segment::Capacities Segment::Capacities::Default(uint64_t address_space) {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t most = std::min({memory, address_space / 8, SoftLimit(RLIMIT_AS) / 8,
                                  std::max(SoftLimit(RLIMIT_FSIZE), kLeastUnderFileLimit)});
  const uint64_t mebibytes = most >> 20 << 20;
  return {std::min(mebibytes, kLargestDefault.engine),
          std::min(mebibytes, kLargestDefault.program)};
}

Segment::Segment(Capacities capacities) : mapped_bytes_(capacities.engine + capacities.program) {
  void* base =
      mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) {
    throw SegmentError("cannot map the job's shared memory of " +
                       std::to_string(mapped_bytes_ >> 20) +
                       " MiB (raise ulimit -v, or lower MPID_SEGMENT_MIB): " + strerror(errno));
  }
  segment_base = static_cast<std::byte*>(base);
  current_ = this;
}

Segment::~Segment() {
  munmap(segment_base, mapped_bytes_);
  segment_base = nullptr;
  current_ = nullptr;
}

void Segment::Conceal() const {
  // A core dump would fill every hole.
  madvise(segment_base, mapped_bytes_, MADV_DONTDUMP);
  // So would valgrind's search for leaks.
  VALGRIND_MAKE_MEM_NOACCESS(segment_base, mapped_bytes_);
  VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(segment_base, mapped_bytes_);
}

std::unique_ptr<Segment> Segment::Create(Capacities capacities) {
  std::unique_ptr<Segment> segment(new Segment(capacities));
  segment->engine_ = Backing::Create("mpid-segment", capacities.engine, segment_base);
  segment->program_ =
      Backing::Create("mpid-windows", capacities.program, segment_base + capacities.engine);
  segment->Conceal();
  segment->GrowTo(kPageSize);
  segment->Back(segment_base, kPageSize);
  new (segment_base) Header;
  return segment;
}

std::unique_ptr<Segment> Segment::Map(const Keys& keys, std::vector<UniqueFd>& fds,
                                      std::function<void(uint64_t)> ask_to_grow) {
  std::unique_ptr<Segment> segment(new Segment({keys[0].capacity, keys[1].capacity}));
  const auto map = [&fds](const Backing::Key& key, std::byte* address) {
    UniqueFd fd;
    if (key.needs_fd()) {
      fd = std::move(fds.at(0));
      fds.erase(fds.begin());
    }
    return Backing::Map(key, std::move(fd), address);
  };
  segment->engine_ = map(keys[0], segment_base);
  segment->program_ = map(keys[1], segment_base + keys[0].capacity);
  segment->Conceal();
  segment->ask_to_grow_ = std::move(ask_to_grow);
  if (header().magic != kMagic || header().version != kLayoutVersion) {
    throw SegmentError("the job's shared memory has layout " + std::to_string(header().version) +
                       " but this library needs layout " + std::to_string(kLayoutVersion) +
                       "; use libmpi and mpiexec from one installation");
  }
  return segment;
}

std::vector<int> Segment::fds() const {
  std::vector<int> fds;
  for (const Backing* part : {&engine_, &program_}) {
    if (part->key().needs_fd()) fds.push_back(part->fd());
  }
  return fds;
}

void Segment::GrowTo(uint64_t size) {
  const std::lock_guard lock(growing_);
  size = std::min(size, engine_.capacity());
  if (engine_.Length() < size && ask_to_grow_) {
    ask_to_grow_(size);
  } else if (engine_.Length() < size) {
    engine_.SetLength(
        std::min(engine_.capacity(), RoundUp(size + size / 4 + kLeastGrowth, kPageSize)));
  }
  const uint64_t length = engine_.Length();
  if (length < size) throw SegmentError("the job's worker does not grow the shared memory");
  size_.store(length, std::memory_order_relaxed);  // The kernel has ordered it.
}

uint64_t Segment::root_offset() { return header().root; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it changes the segment.
void Segment::set_root(const void* object) {
  header().root = RefTo(static_cast<const std::byte*>(object)).offset();
}

uint64_t Segment::ClaimFresh(uint64_t bytes) {
  const uint64_t capacity = engine_.capacity();
  // Relaxed: only the ranges must differ; whoever shares the pages publishes them.
  uint64_t start = header().next.load(std::memory_order_relaxed);
  do {
    if (bytes > capacity - start) {
      throw SegmentError("the job's shared memory of " + std::to_string(capacity >> 20) +
                         " MiB has no room for " + std::to_string(bytes) +
                         " more bytes; raise MPID_SEGMENT_MIB");
    }
  } while (!header().next.compare_exchange_weak(start, start + RoundUp(bytes, kPageSize),
                                                std::memory_order_relaxed));
  if (start + bytes > size()) GrowTo(start + bytes);
  return start;
}

std::byte* Segment::Claim(uint64_t bytes) {
  uint64_t start = ClaimFromGap(bytes);
  if (start == 0) start = ClaimFresh(bytes);
  Back(segment_base + start, bytes);
  return segment_base + start;
}

void Segment::Release(std::byte* pages, uint64_t bytes) {
  bytes = RoundUp(bytes, kPageSize);
  Unback(pages, bytes);
  const uint64_t first = RefTo(pages).offset() / kPageSize;
  if (first + bytes / kPageSize > UINT32_MAX) return;  // Only addresses are lost.
  std::vector<Gap> gaps{{static_cast<uint32_t>(first), static_cast<uint32_t>(bytes / kPageSize)}};
  for (const uint64_t word : gaps_not_offered_) gaps.push_back(std::bit_cast<Gap>(word));
  for (std::atomic<uint64_t>& offered : header().gaps) {
    // Relaxed here and below, as in ClaimFromGap.
    gaps.push_back(std::bit_cast<Gap>(offered.exchange(0, std::memory_order_relaxed)));
  }
  std::erase_if(gaps, [](Gap gap) { return gap.count == 0; });
  std::sort(gaps.begin(), gaps.end(), [](Gap one, Gap other) { return one.first < other.first; });
  std::vector<Gap> joined;
  for (const Gap gap : gaps) {
    if (!joined.empty() && joined.back().first + joined.back().count == gap.first) {
      joined.back().count += gap.count;
    } else {
      joined.push_back(gap);
    }
  }
  // The smallest first, so that claims leave the large ones whole.
  std::sort(joined.begin(), joined.end(),
            [](Gap one, Gap other) { return one.count < other.count; });
  const size_t kept = joined.size() - std::min(joined.size(), header().gaps.size());
  gaps_not_offered_.clear();
  for (size_t index = 0; index < joined.size(); ++index) {
    const auto word = std::bit_cast<uint64_t>(joined[index]);
    if (index < kept) {
      gaps_not_offered_.push_back(word);
    } else {
      header().gaps[index - kept].store(word, std::memory_order_relaxed);
    }
  }
}

}  // namespace mpid::shm
