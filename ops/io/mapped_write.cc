#include "ops/io/mapped_write.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shm/unique_fd.h"

namespace mpid::ops::io {
namespace {

// A fault costs about as much as four writes do, and so do the calls that make the mapping, four
// times over. The mapping is used where it is twice as quick.
constexpr uint64_t kRunsToPage = 8;
constexpr uint64_t kPagesToMapping = 4;

uint64_t PageBytes() { return static_cast<uint64_t>(getpagesize()); }
uint64_t EndOf(const Run& run) { return run.offset + run.bytes; }

// A shared file system may write a mapped page back whole, over the bytes of another node.
bool IsLocalFile(int fd) {
  constexpr std::array<uint64_t, 4> kLocal = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                              TMPFS_MAGIC};
  struct stat status {};
  struct statfs system {};
  return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && fstatfs(fd, &system) == 0 &&
         std::ranges::count(kLocal, static_cast<uint64_t>(system.f_type)) != 0;
}

// The kernel stores them, so that a full disk or a file that has shrunk gives an error and no
// SIGBUS. It is quick only if the source is one piece.
bool Scatter(const Transfer& transfer, std::span<const Run> runs, std::byte* mapping,
             uint64_t mapping_offset) {
  std::vector<std::byte> packed;
  std::vector<iovec> places;
  while (!runs.empty()) {
    packed.clear();
    places.clear();
    for (const Run& run : runs.first(std::min<size_t>(runs.size(), IOV_MAX))) {
      packed.insert(packed.end(), transfer.ImageOf(run.offset), transfer.ImageOf(EndOf(run)));
      places.push_back({mapping + (run.offset - mapping_offset), run.bytes});
    }
    const iovec source{packed.data(), packed.size()};
    const ssize_t moved = process_vm_readv(getpid(), places.data(), places.size(), &source, 1, 0);
    if (std::cmp_not_equal(moved, packed.size())) return false;
    runs = runs.subspan(places.size());
  }
  return true;
}

}  // namespace

bool IsWorthMapping(const Transfer& transfer) {
  const std::vector<Run>& runs = transfer.runs;
  if (!transfer.write || runs.empty()) return false;
  const uint64_t pages = (EndOf(runs.back()) - runs.front().offset) / PageBytes();
  return runs.size() / kRunsToPage >= pages + kPagesToMapping;
}

bool TryMappedWrite(const Transfer& transfer) {
  if (!IsLocalFile(transfer.fd)) return false;
  // A mapping needs the right to read too.
  const std::string path = "/proc/self/fd/" + std::to_string(transfer.fd);
  const shm::UniqueFd fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
  // A plain write makes the file long enough. Unlike ftruncate, it cannot undo another's growth.
  const Run& last = transfer.runs.back();
  if (!fd || std::cmp_not_equal(pwrite(fd.get(), transfer.ImageOf(last.offset), last.bytes,
                                       static_cast<off_t>(last.offset)),
                                last.bytes)) {
    return false;
  }
  const uint64_t start = transfer.runs.front().offset / PageBytes() * PageBytes();
  const uint64_t bytes = EndOf(last) - start;
  void* mapping = mmap(nullptr, bytes, PROT_WRITE, MAP_SHARED, fd.get(), static_cast<off_t>(start));
  if (mapping == MAP_FAILED) return false;
  madvise(mapping, bytes, MADV_RANDOM);  // Or else a fault reads megabytes around it.
  const bool is_written =
      Scatter(transfer, std::span(transfer.runs).first(transfer.runs.size() - 1),
              static_cast<std::byte*>(mapping), start);
  munmap(mapping, bytes);
  return is_written;
}

}  // namespace mpid::ops::io
