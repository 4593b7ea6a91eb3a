// Writes the trace-event format that Perfetto and Chrome open: a JSON array with an event a line.
// They do without its closing bracket, so the file is good at any moment of the job.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "shm/unique_fd.h"

namespace mpid::launcher {

class TraceFile {
 public:
  // A row of the timeline, in a group of rows.
  struct Track {
    uint32_t process = 0;
    uint32_t thread = 0;
  };
  // Times are nanoseconds from the start of the job.
  struct Moment {
    Track track;
    int64_t time = 0;
  };

  static absl::StatusOr<TraceFile> Create(const std::string& path);

  // These three take any text.
  void NameProcess(uint32_t process, absl::string_view name);
  void NameThread(Track track, absl::string_view name);
  void AddMark(Moment at, absl::string_view name);
  // `name` needs no escapes. `arguments` are JSON members, each with a comma before it.
  void AddSlice(Moment begin, int64_t end, absl::string_view category, absl::string_view name,
                absl::string_view arguments);
  // Between the slices that hold those moments.
  void AddArrow(Moment from, Moment to);

  void Flush();
  // Says whether all was written.
  absl::Status Close();

 private:
  TraceFile(std::string path, shm::UniqueFd file);

  void BeginEvent(absl::string_view phase, Moment at);

  std::string path_;
  shm::UniqueFd file_;
  std::string pending_;
  uint64_t arrows_ = 0;
  absl::Status status_;
};

}  // namespace mpid::launcher
