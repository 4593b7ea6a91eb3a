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

#include "tuning/tuning.h"

namespace mpid::shm {
namespace {

constexpr uint32_t kMagic = 0x6469706d;  // "mpid"
// Valgrind has little room of its own to give, but lets a program map what it likes above that.
constexpr uintptr_t kBaseUnderValgrind = uintptr_t{1} << 45;
// A lower limit on the size of files is worked round, at the costs that backing.h names.
constexpr uint64_t kLeastUnderFileLimit = uint64_t{4} << 30;

struct Header {
  uint32_t magic = kMagic;
  uint32_t version = kLayoutVersion;
  uint64_t root = 0;
  uint64_t kept_by_pool = 0;
  // Bytes, by Use. Relaxed throughout: the page map decides who has a page.
  alignas(kCacheLine) std::array<std::atomic<uint64_t>, 2> claimed{};
};

Header& header() { return *reinterpret_cast<Header*>(segment_base); }

std::atomic<uint64_t>& ClaimedFor(Use use) { return header().claimed[static_cast<size_t>(use)]; }

[[noreturn]] void FailFull(uint64_t capacity, uint64_t bytes) {
  throw SegmentError("the job's shared memory of " + std::to_string(capacity >> 20) +
                     " MiB has no room for " + std::to_string(bytes) +
                     " more bytes; raise MPID_SEGMENT_MIB");
}

}  // namespace

// Valgrind warns of a range that is still exempt when the process ends.
[[gnu::destructor]] void EndValgrindExemption() {
  if (segment_base == nullptr) return;
  VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(segment_base, Segment::Current().mapped_bytes_);
}

Segment::Capacities Segment::Capacities::Default(uint64_t address_space) {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const uint64_t most = std::min({memory, address_space / 8, SoftLimit(RLIMIT_AS) / 8,
                                  std::max(SoftLimit(RLIMIT_FSIZE), kLeastUnderFileLimit)});
  const uint64_t mebibytes = most >> 20 << 20;
  return {mebibytes, mebibytes};
}

Segment::Segment(Capacities capacities) : mapped_bytes_(capacities.engine + capacities.program) {
  void* base =
      RUNNING_ON_VALGRIND != 0
          ? reinterpret_cast<void*>(kBaseUnderValgrind)  // NOLINT(performance-no-int-to-ptr)
          : mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                 0);
  if (base == MAP_FAILED) {
    throw SegmentError("cannot map the job's shared memory of " +
                       std::to_string(mapped_bytes_ >> 20) +
                       " MiB (raise ulimit -v, or lower MPID_SEGMENT_MIB): " + strerror(errno));
  }
  segment_base = static_cast<std::byte*>(base);
  current_ = this;
}

Segment::~Segment() {
  if (RUNNING_ON_VALGRIND == 0) munmap(segment_base, mapped_bytes_);
  segment_base = nullptr;
  current_ = nullptr;
}

void Segment::Conceal() const {
  for (const Backing* part : {&engine_, &program_}) {
    // A core dump would fill every hole.
    madvise(part->start(), part->mapped_bytes(), MADV_DONTDUMP);
    // So would valgrind's search for leaks.
    VALGRIND_MAKE_MEM_NOACCESS(part->start(), part->mapped_bytes());
  }
  VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(segment_base, mapped_bytes_);
}

std::unique_ptr<Segment> Segment::Create(Capacities capacities, uint32_t ranks) {
  std::unique_ptr<Segment> segment(new Segment(capacities));
  segment->engine_ = Backing::Create("mpid-segment", capacities.engine, segment_base);
  segment->program_ =
      Backing::Create("mpid-windows", capacities.program, segment_base + capacities.engine);
  segment->Conceal();
  segment->GrowTo(segment->first_claimed());
  segment->engine_.Back(segment_base, kPageSize);
  new (segment_base)
      Header{.kept_by_pool =
                 std::min(tuning::kMostKeptByPool, capacities.engine / tuning::kKeptShare / ranks)};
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
      engine_.SetLength(
          std::min(capacity(), RoundUp(size + size / 4 + tuning::kLeastGrowth, kPageSize)));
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

uint64_t Segment::page_map_bytes() const {
  return RoundUp(PageMap::WordsFor(capacity() / kPageSize) * sizeof(uint64_t), kPageSize);
}

uint64_t Segment::first_claimed() const { return kPageSize + page_map_bytes(); }

PageMap Segment::page_map() const {
  return {Ref<std::atomic<uint64_t>>(kPageSize).get(), (capacity() - first_claimed()) / kPageSize};
}

bool Segment::IsTight() const {
  return ClaimedFor(Use::kEngine).load(std::memory_order_relaxed) >
         capacity() / tuning::kBufferShare;
}

uint64_t Segment::kept_by_pool() { return header().kept_by_pool; }

std::byte* Segment::Take(uint64_t bytes, Use use) {
  const uint64_t count = RoundUp(bytes, kPageSize) / kPageSize;
  if (use == Use::kProgram) {
    // What the engine has counts too, but leaves the program half of its share.
    const uint64_t share = capacity() / tuning::kProgramShare;
    const uint64_t engine =
        std::min(ClaimedFor(Use::kEngine).load(std::memory_order_relaxed), share / 2);
    if (ClaimedFor(use).load(std::memory_order_relaxed) + engine + bytes > share)
      FailFull(capacity(), bytes);
  }
  const std::optional<uint64_t> first = page_map().Take(count);
  if (!first) FailFull(capacity(), bytes);
  ClaimedFor(use).fetch_add(count * kPageSize, std::memory_order_relaxed);
  const uint64_t start = first_claimed() + *first * kPageSize;
  try {
    if (start + bytes > size()) GrowTo(start + bytes);
  } catch (const SegmentError&) {
    Release(segment_base + start, bytes, use);
    throw;
  }
  return segment_base + start;
}

std::byte* Segment::Claim(uint64_t bytes, Use use) {
  std::byte* pages = Take(bytes, use);
  try {
    engine_.Back(pages, bytes);
  } catch (const SegmentError&) {
    Release(pages, bytes, use);
    throw;
  }
  return pages;
}

std::byte* Segment::ClaimPageMap() { return Take(page_map_bytes(), Use::kEngine); }

void Segment::Release(std::byte* pages, uint64_t bytes, Use use) const {
  bytes = RoundUp(bytes, kPageSize);
  engine_.Unback(pages, bytes);
  ClaimedFor(use).fetch_sub(bytes, std::memory_order_relaxed);
  page_map().Give((RefTo(pages).offset() - first_claimed()) / kPageSize, bytes / kPageSize);
}

}  // namespace mpid::shm
