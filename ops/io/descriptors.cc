#include "ops/io/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>
#include <utility>

#include "shm/segment.h"

namespace mpid::ops::io {
namespace {

// Each use of a file that was opened again holds a copy of this, which counts them.
const auto turn = std::make_shared<char>();
constexpr int kMostReopened = 8;

// The kernel gives the lowest free number, so a high one says that few are left for the rest of the
// worker.
bool IsAmongTheLast(int fd) {
  return static_cast<uint64_t>(fd) >= shm::SoftLimit(RLIMIT_NOFILE) / 4 * 3;
}

}  // namespace

FileDescriptor::FileDescriptor(shm::UniqueFd fd, std::string path_in_rank)
    : path_in_rank_(std::move(path_in_rank)), flags_(fcntl(fd.get(), F_GETFL) & O_ACCMODE) {
  const bool lets_go = IsAmongTheLast(fd.get()) && fstat(fd.get(), &identity_) == 0 &&
                       S_ISREG(identity_.st_mode) && Reopen();
  if (!lets_go) kept_ = std::make_shared<Use>(Use{std::move(fd)});
}

// After a failure the rank may have given the number to another file, which must not even be
// opened.
shm::UniqueFd FileDescriptor::Reopen() const {
  const shm::UniqueFd place(open(path_in_rank_.c_str(), O_PATH | O_CLOEXEC));
  struct stat found {};
  if (!place || fstat(place.get(), &found) != 0) return {};
  if (found.st_dev != identity_.st_dev || found.st_ino != identity_.st_ino) {
    errno = ESTALE;
    return {};
  }
  const std::string path = "/proc/self/fd/" + std::to_string(place.get());
  return shm::UniqueFd(open(path.c_str(), flags_ | O_CLOEXEC));
}

std::shared_ptr<FileDescriptor::Use> FileDescriptor::TryUse() {
  if (kept_) return kept_;
  if (std::shared_ptr<Use> use = reopened_.lock()) return use;
  if (turn.use_count() > kMostReopened) return nullptr;
  const auto counted = std::make_shared<std::pair<Use, std::shared_ptr<char>>>(Use{}, turn);
  std::shared_ptr<Use> use(counted, &counted->first);
  use->fd = Reopen();
  if (!use->fd) use->error = errno;
  reopened_ = use;
  return use;
}

}  // namespace mpid::ops::io
