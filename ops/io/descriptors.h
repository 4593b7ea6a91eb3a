// A server's descriptor for a file. The server has the files of all of its node's ranks, and each
// of those may have as many open as the server may. So where descriptors are short it keeps none,
// and opens the file again, through its rank's descriptor, for as long as a request needs it.
#pragma once

#include <memory>
#include <string>

#include <sys/stat.h>

#include "shm/unique_fd.h"

namespace mpid::ops::io {

class FileDescriptor {
 public:
  // Keeps a descriptor open. It is -1 if that has failed, and then `error` says why.
  struct Use {
    shm::UniqueFd fd;
    int error = 0;
  };

  // `path_in_rank` leads to the same file, under /proc, until the rank closes it.
  FileDescriptor(shm::UniqueFd fd, std::string path_in_rank);

  // Null while too many files have been opened again. Try again when a use has ended.
  std::shared_ptr<Use> TryUse();

 private:
  shm::UniqueFd Reopen() const;

  const std::string path_in_rank_;
  const int flags_;
  struct stat identity_ {};
  std::shared_ptr<Use> kept_;
  std::weak_ptr<Use> reopened_;
};

}  // namespace mpid::ops::io
