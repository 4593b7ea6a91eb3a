#include "shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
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
// Valgrind cannot map much more than this.
constexpr uint64_t kLargestDefault = uint64_t{32} << 30;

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

[[noreturn]] void ThrowErrno(const std::string& what) {
  throw SegmentError(what + ": " + strerror(errno));
}

uint64_t Limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

// Valgrind warns of a range that is still exempt when the process ends.
[[gnu::destructor]] void EndValgrindExemption() {
  if (segment_base == nullptr) return;
  VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(segment_base, Segment::Current().size());
}

}  // namespace

Segment::Segment(UniqueFd fd, uint64_t size) : fd_(std::move(fd)), size_(size) {
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd_.get(), 0);
  if (base == MAP_FAILED) {
    ThrowErrno("cannot map the job's shared memory of " + std::to_string(size >> 20) +
               " MiB (raise ulimit -v, or lower MPID_SEGMENT_MIB)");
  }
  // A core dump would fill every hole.
  madvise(base, size, MADV_DONTDUMP);
  // So would valgrind's search for leaks.
  VALGRIND_MAKE_MEM_NOACCESS(base, size);
  VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(base, size);
  segment_base = static_cast<std::byte*>(base);
  current_ = this;
}

Segment::~Segment() {
  munmap(segment_base, size_);
  segment_base = nullptr;
  current_ = nullptr;
}

uint64_t Segment::DefaultSize() {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min({memory, kLargestDefault, Limit(RLIMIT_AS) / 4, Limit(RLIMIT_FSIZE)}) &
         ~(kPageSize - 1);
}

std::unique_ptr<Segment> Segment::Create(uint64_t size) {
  UniqueFd fd(memfd_create("mpid-segment", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ftruncate(fd.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    ThrowErrno("cannot create the job's shared memory");
  }
  std::unique_ptr<Segment> segment(new Segment(std::move(fd), size));
  segment->Back(segment_base, kPageSize);
  new (segment_base) Header;
  return segment;
}

std::unique_ptr<Segment> Segment::Map(UniqueFd fd) {
  struct stat status {};
  if (fstat(fd.get(), &status) != 0) ThrowErrno("cannot examine the job's shared memory");
  std::unique_ptr<Segment> segment(
      new Segment(std::move(fd), static_cast<uint64_t>(status.st_size)));
  if (header().magic != kMagic || header().version != kLayoutVersion) {
    throw SegmentError("the job's shared memory has layout " + std::to_string(header().version) +
                       " but this library needs layout " + std::to_string(kLayoutVersion) +
                       "; use libmpi and mpiexec from one installation");
  }
  return segment;
}

uint64_t Segment::root_offset() { return header().root; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it changes the segment.
void Segment::set_root(const void* object) {
  header().root = RefTo(static_cast<const std::byte*>(object)).offset();
}

uint64_t Segment::ClaimFresh(uint64_t bytes) const {
  // Relaxed: only the ranges must differ; whoever shares the pages publishes them.
  uint64_t start = header().next.load(std::memory_order_relaxed);
  do {
    if (bytes > size_ - start) {
      throw SegmentError("the job's shared memory of " + std::to_string(size_ >> 20) +
                         " MiB has no room for " + std::to_string(bytes) +
                         " more bytes; raise MPID_SEGMENT_MIB");
    }
  } while (!header().next.compare_exchange_weak(start, start + RoundUp(bytes, kPageSize),
                                                std::memory_order_relaxed));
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

void Segment::Back(std::byte* pages, uint64_t bytes) const {
  // In slices, because a signal undoes the whole call, and a profiler's timer would do so forever.
  constexpr uint64_t kSlice = uint64_t{1} << 20;
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t slice = std::min(kSlice, bytes - done);
    if (fallocate(fd_.get(), 0, pages + done - segment_base, static_cast<off_t>(slice)) == 0) {
      done += slice;
    } else if (errno != EINTR) {
      const int cause = errno;
      Unback(pages, done);
      errno = cause;
      ThrowErrno("cannot get " + std::to_string(bytes) + " bytes of shared memory");
    }
  }
}

void Segment::Unback(std::byte* pages, uint64_t bytes) const {
  fallocate(fd_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pages - segment_base,
            static_cast<off_t>(bytes));
}

}  // namespace mpid::shm
