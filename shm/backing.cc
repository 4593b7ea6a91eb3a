#include "shm/backing.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <valgrind/valgrind.h>
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

namespace mpid::shm {
namespace {

[[noreturn]] void ThrowErrno(const std::string& what) {
  throw SegmentError(what + ": " + strerror(errno));
}

}  // namespace

uint64_t SoftLimit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

Backing Backing::Create(const char* name, uint64_t capacity, std::byte* address) {
  if (capacity <= SoftLimit(RLIMIT_FSIZE)) {
    UniqueFd fd(memfd_create(name, MFD_CLOEXEC));
    if (!fd) ThrowErrno("cannot create the job's shared memory");
    return Map({capacity}, std::move(fd), address);
  }
  const int id = shmget(IPC_PRIVATE, capacity, SHM_NORESERVE | S_IRUSR | S_IWUSR);
  if (id < 0) ThrowErrno("cannot create the job's shared memory (raise ulimit -f)");
  try {
    Backing made = Map({capacity, id}, {}, address);
    shmctl(id, IPC_RMID, nullptr);  // Linux lets others attach it all the same.
    return made;
  } catch (const SegmentError&) {
    shmctl(id, IPC_RMID, nullptr);
    throw;
  }
}

Backing Backing::Map(Key key, UniqueFd fd, std::byte* address) {
  Backing backing;
  backing.key_ = key;
  backing.fd_ = std::move(fd);
  backing.start_ = address;
  const void* mapped = key.needs_fd()
                           ? mmap(address, backing.mapped_bytes(), PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_FIXED, backing.fd(), 0)
                           : shmat(key.id, address, SHM_REMAP);
  if (mapped != address) ThrowErrno("cannot map the job's shared memory");
  return backing;
}

uint64_t Backing::mapped_bytes() const {
  constexpr uint64_t kMostUnderValgrind = uint64_t{16} << 30;
  return RUNNING_ON_VALGRIND != 0 ? std::min(capacity(), kMostUnderValgrind) : capacity();
}

uint64_t Backing::Length() const {
  if (!fd_) return capacity();
  struct stat status {};
  if (fstat(fd_.get(), &status) != 0) ThrowErrno("cannot examine the job's shared memory");
  return static_cast<uint64_t>(status.st_size);
}

void Backing::SetLength(uint64_t length) const {
  if (fd_ && ftruncate(fd_.get(), static_cast<off_t>(length)) != 0) {
    ThrowErrno("cannot grow the job's shared memory");
  }
}

void Backing::Back(std::byte* pages, uint64_t bytes) const {
  // In slices, because a signal undoes the whole call, and a profiler's timer would do so forever.
  constexpr uint64_t kSlice = uint64_t{1} << 20;
  for (uint64_t done = 0; fd_ && done < bytes;) {
    const uint64_t slice = std::min(kSlice, bytes - done);
    if (fallocate(fd_.get(), 0, pages + done - start_, static_cast<off_t>(slice)) == 0) {
      done += slice;
    } else if (errno != EINTR) {
      const int cause = errno;
      Unback(pages, done);
      errno = cause;
      ThrowErrno("cannot get " + std::to_string(bytes) + " bytes of shared memory");
    }
  }
}

void Backing::Unback(std::byte* pages, uint64_t bytes) const {
  // madvise refuses pages that are locked.
  const int result = fd_ ? fallocate(fd_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     pages - start_, static_cast<off_t>(bytes))
                         : madvise(pages, bytes, MADV_REMOVE);
  if (result != 0) std::memset(pages, 0, bytes);
}

void Backing::CopyOut(const std::byte* pages, uint64_t bytes, std::byte* to) const {
  const off_t first = pages - start_;
  const off_t end = first + static_cast<off_t>(bytes);
  for (off_t at = first; at < end;) {
    const off_t data = fd_ ? lseek(fd_.get(), at, SEEK_DATA) : at;
    if (data < 0 || data >= end) return;
    const off_t hole = fd_ ? lseek(fd_.get(), data, SEEK_HOLE) : end;
    at = hole <= data ? end : std::min(hole, end);
    std::memcpy(to + (data - first), start_ + data, at - data);
  }
}

void Backing::MakePrivate() const {
  if (!fd_ || mmap(start_, mapped_bytes(), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd_.get(), 0) != start_) {
    mprotect(start_, mapped_bytes(), PROT_READ);
  }
}

}  // namespace mpid::shm
