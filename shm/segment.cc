#include "shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <string>

namespace mpid::shm {
namespace {

constexpr uint32_t kMagic = 0x6469706d;  // "mpid"
// Valgrind cannot map much more than this.
constexpr uint64_t kLargestDefault = uint64_t{32} << 30;

struct Header {
  uint32_t magic = kMagic;
  uint32_t version = kLayoutVersion;
  uint64_t root = 0;
  std::atomic<uint64_t> next{kPageSize};
};

Header& header() { return *reinterpret_cast<Header*>(segment_base); }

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

std::byte* Segment::Claim(uint64_t bytes) {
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
  Back(segment_base + start, bytes);
  VALGRIND_MAKE_MEM_DEFINED(segment_base + start, bytes);  // They may go to system calls.
  return segment_base + start;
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
