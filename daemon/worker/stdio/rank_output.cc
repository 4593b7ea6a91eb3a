#include "daemon/worker/stdio/rank_output.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <string_view>

#include "os/unix_socket.h"

namespace mpid::daemon {
namespace {

constexpr std::chrono::milliseconds kPartialLinePatience(100);

}  // namespace

shm::UniqueFd RankOutput::Open(uint32_t rank, int descriptor) {
  std::optional<os::FdPair> pipe = os::Pipe();
  if (!pipe) return {};
  fcntl(pipe->first.get(), F_SETFL, O_NONBLOCK);
  Watch(streams_.insert(streams_.end(), {rank, descriptor, std::move(pipe->first)}));
  return std::move(pipe->second);
}

void RankOutput::SetPaused(bool paused) {
  paused_ = paused;
  // A different stream comes first each time, or the first could keep the others out for ever.
  if (!paused && !streams_.empty()) streams_.splice(streams_.end(), streams_, streams_.begin());
  for (auto stream = streams_.begin(); stream != streams_.end(); ++stream) Watch(stream);
}

void RankOutput::CloseAll() {
  while (!streams_.empty()) {
    Stream& stream = streams_.front();
    int left = 0;
    ioctl(stream.pipe.get(), FIONREAD, &left);
    for (ssize_t count = 0; left > 0 && (count = Read(stream)) > 0;) left -= count;
    Close(streams_.begin());
  }
}

void RankOutput::Watch(StreamRef stream) {
  AwaitRestOfLine(*stream);
  stream->watch.reset();
  if (paused_) return;
  stream->watch = loop_.Watch(stream->pipe.get(), [this, stream] {
    if (Read(*stream) == 0) Close(stream);
  });
}

ssize_t RankOutput::Read(Stream& stream) {
  std::array<char, 64 << 10> bytes;
  const ssize_t count = read(stream.pipe.get(), bytes.data(), bytes.size());
  if (count <= 0) return count;
  const size_t newline = std::string_view(bytes.data(), count).rfind('\n');
  const size_t before = stream.held.size();
  stream.held.append(bytes.data(), count);
  if (newline != std::string_view::npos) {
    Pass(stream, before + newline + 1);
  } else if (stream.held.size() > kLongestLine) {
    Pass(stream, stream.held.size());
  }
  AwaitRestOfLine(stream);
  return count;
}

void RankOutput::AwaitRestOfLine(Stream& stream) {
  if (paused_) {
    stream.patience.reset();  // The rest may be waiting in the pipe.
  } else if (show_partial_lines_ && !stream.held.empty() && !stream.patience) {
    stream.patience =
        loop_.After(kPartialLinePatience, [this, &stream] { Pass(stream, stream.held.size()); });
  }
}

void RankOutput::Pass(Stream& stream, size_t bytes) {
  stream.patience.reset();
  if (bytes == 0) return;
  v1::Report report;
  v1::Output& output = *report.mutable_output();
  output.set_rank(stream.rank);
  output.set_stream(stream.descriptor);
  output.mutable_data()->swap(stream.held);
  stream.held = output.data().substr(bytes);
  output.mutable_data()->resize(bytes);
  send_(report);
}

void RankOutput::Close(StreamRef stream) {
  Pass(*stream, stream->held.size());
  streams_.erase(stream);
}

}  // namespace mpid::daemon
