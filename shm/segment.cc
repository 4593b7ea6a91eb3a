#include "shm/segment.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <valgrind/memcheck.h>

#include <algorithm>
#include <array>
#include <atomic>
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

struct Header {
  uint32_t magic = kMagic;
  uint32_t version = kLayoutVersion;
  uint64_t root = 0;
};

Header& header() { return *reinterpret_cast<Header*>(segment_base); }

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
  segment->GrowTo(segment->first_claimed());
  segment->engine_.Back(segment_base, kPageSize);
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
  uint64_t length = engine_.Length();
  if (length < size) {
    if (ask_to_grow_) {
      ask_to_grow_(size);
    } else {
      engine_.SetLength(std::min(capacity(), RoundUp(size + size / 4 + kLeastGrowth, kPageSize)));
    }
    length = engine_.Length();
  }
  if (length < size) throw SegmentError("the job's worker does not grow the shared memory");
  size_.store(length, std::memory_order_relaxed);  // The kernel has ordered it.
}

uint64_t Segment::root_offset() { return header().root; }

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it changes the segment.
void Segment::set_root(const void* object) {
  header().root = RefTo(static_cast<const std::byte*>(object)).offset();
}

uint64_t Segment::first_claimed() const {
  return kPageSize +
         RoundUp(PageMap::WordsFor(capacity() / kPageSize) * sizeof(uint64_t), kPageSize);
}

PageMap Segment::page_map() const {
  return {Ref<std::atomic<uint64_t>>(kPageSize).get(), (capacity() - first_claimed()) / kPageSize};
}

std::byte* Segment::Claim(uint64_t bytes) {
  const uint64_t count = RoundUp(bytes, kPageSize) / kPageSize;
  const std::optional<uint64_t> first = page_map().Take(count);
  if (!first) {
    throw SegmentError("the job's shared memory of " + std::to_string(capacity() >> 20) +
                       " MiB has no room for " + std::to_string(bytes) +
                       " more bytes; raise MPID_SEGMENT_MIB");
  }
  const uint64_t start = first_claimed() + *first * kPageSize;
  try {
    if (start + bytes > size()) GrowTo(start + bytes);
    engine_.Back(segment_base + start, bytes);
  } catch (const SegmentError&) {
    Release(segment_base + start, bytes);
    throw;
  }
  return segment_base + start;
}

void Segment::Release(std::byte* pages, uint64_t bytes) const {
  bytes = RoundUp(bytes, kPageSize);
  engine_.Unback(pages, bytes);
  page_map().Give((RefTo(pages).offset() - first_claimed()) / kPageSize, bytes / kPageSize);
}

}  // namespace mpid::shm
