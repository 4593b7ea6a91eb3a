#include "launcher/tracing/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "launcher/common/job_view.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

constexpr absl::string_view kStart = "[\n{\"ph\":\"M\",\"name\":\"mpid_trace\",";

absl::Status CannotWrite(const std::string& path) {
  return absl::ErrnoToStatus(errno, "cannot write the trace to '" + proto::Printable(path) + "'");
}

// Whoever forgets FILE in `--trace FILE PROGRAM INPUT` must not lose the program.
bool HoldsSomethingElse(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0) return false;
  std::string start(kStart.size(), '\0');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start != kStart;
}

// The format counts microseconds.
void AppendTime(std::string& text, absl::string_view key, int64_t nanoseconds) {
  const int64_t time = std::max<int64_t>(nanoseconds, 0);
  absl::StrAppend(&text, key, time / 1000, ".", absl::Dec(time % 1000, absl::kZeroPad3));
}

}  // namespace

absl::StatusOr<TraceFile> TraceFile::Create(const std::string& path) {
  if (HoldsSomethingElse(path)) {
    return absl::AlreadyExistsError("--trace would overwrite '" + proto::Printable(path) +
                                    "', which is not a trace; name another file, or remove it");
  }
  shm::UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return CannotWrite(path);
  TraceFile created(path, std::move(file));
  created.Flush();
  if (!created.status_.ok()) return created.status_;
  return created;
}

TraceFile::TraceFile(std::string path, shm::UniqueFd file)
    : path_(std::move(path)),
      file_(std::move(file)),
      pending_(absl::StrCat(kStart, R"("pid":1,"tid":1,"args":{"version":1}})")) {}

void TraceFile::BeginEvent(absl::string_view phase, Moment at) {
  absl::StrAppend(&pending_, ",\n{\"ph\":\"", phase, R"(","pid":)", at.track.process, R"(,"tid":)",
                  at.track.thread);
  AppendTime(pending_, R"(,"ts":)", at.time);
}

void TraceFile::NameProcess(uint32_t process, absl::string_view name) {
  BeginEvent("M", {{process, process}});
  absl::StrAppend(&pending_, R"(,"name":"process_name","args":{"name":)", JsonString(name), "}}");
  BeginEvent("M", {{process, process}});
  absl::StrAppend(&pending_, R"(,"name":"process_sort_index","args":{"sort_index":)", process,
                  "}}");
}

void TraceFile::NameThread(Track track, absl::string_view name) {
  BeginEvent("M", {track});
  absl::StrAppend(&pending_, R"(,"name":"thread_name","args":{"name":)", JsonString(name), "}}");
}

void TraceFile::AddMark(Moment at, absl::string_view name) {
  BeginEvent("i", at);
  absl::StrAppend(&pending_, R"(,"s":"t","cat":"mark","name":)", JsonString(name), "}");
}

void TraceFile::AddSlice(Moment begin, int64_t end, absl::string_view category,
                         absl::string_view name, absl::string_view arguments) {
  BeginEvent("X", begin);
  AppendTime(pending_, R"(,"dur":)", end - begin.time);
  absl::StrAppend(&pending_, R"(,"cat":")", category, R"(","name":")", name, "\"");
  if (!arguments.empty()) absl::StrAppend(&pending_, R"(,"args":{)", arguments.substr(1), "}");
  pending_ += '}';
}

void TraceFile::AddArrow(Moment from, Moment to) {
  constexpr absl::string_view kArrow = R"(,"cat":"message","name":"message","id":)";
  BeginEvent("s", from);
  absl::StrAppend(&pending_, kArrow, ++arrows_, "}");
  BeginEvent("f", to);
  absl::StrAppend(&pending_, kArrow, arrows_, R"(,"bp":"e"})");
}

void TraceFile::Flush() {
  for (size_t done = 0; done < pending_.size() && status_.ok();) {
    const ssize_t written =
        TEMP_FAILURE_RETRY(write(file_.get(), pending_.data() + done, pending_.size() - done));
    if (written < 0) status_ = CannotWrite(path_);
    done += written;
  }
  pending_.clear();
}

absl::Status TraceFile::Close() {
  pending_ += "\n]\n";
  Flush();
  // Some file systems tell of a full disk only now.
  if (close(file_.release()) != 0) status_.Update(CannotWrite(path_));
  return status_;
}

}  // namespace mpid::launcher
