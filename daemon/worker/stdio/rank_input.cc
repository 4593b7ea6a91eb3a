#include "daemon/worker/stdio/rank_input.h"

#include <fcntl.h>

#include <cerrno>

#include "os/unix_socket.h"

namespace mpid::daemon {

shm::UniqueFd RankInput::Open() {
  std::optional<os::FdPair> pipe = os::Pipe();
  if (!pipe) return {};
  pipe_ = std::move(pipe->second);
  fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  return std::move(pipe->first);
}

void RankInput::Add(const std::string& bytes) {
  if (!pipe_) return;
  waiting_ += bytes;
  ended_ = bytes.empty();
  Write();
}

void RankInput::Write() {
  const ssize_t written = write(pipe_.get(), waiting_.data(), waiting_.size());
  const bool reader_is_gone = written < 0 && errno != EAGAIN;
  if (written > 0) {
    waiting_.erase(0, written);
    v1::Report report;
    report.set_input_taken(written);
    report_(report);
  }
  if (waiting_.empty() || reader_is_gone) {
    watch_.reset();
    if (ended_ || reader_is_gone) pipe_.reset();
  } else if (!watch_) {
    watch_ = loop_.Watch(
        pipe_.get(), [this] { Write(); }, EPOLLOUT);
  }
}

}  // namespace mpid::daemon
