// Makes slices of the records of one thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/tracing/trace_file.h"
#include "trace/record.h"

namespace mpid::launcher {

class ThreadRow {
 public:
  ThreadRow(TraceFile& file, TraceFile::Track track) : file_(file), track_(track) {}

  TraceFile::Track track() const { return track_; }

  // `color` is empty, or as in "#ff8000".
  void Begin(int64_t time, const std::string& function, const std::string& color);
  // Arguments, or an end of a message.
  void Describe(const trace::Record& record);
  void End(int64_t time, bool failed);
  void AddActivity(int64_t begin, int64_t end, trace::Activity activity);
  // The calls that never returned last until `time`.
  void Finish(int64_t time);

 private:
  struct Call {
    std::string function;
    std::string color;
    int64_t begin = 0;
    int64_t end = 0;
    uint64_t repeats = 1;
    std::optional<trace::Record> arguments;
    // The first message that it started or completed without having it among its arguments.
    std::optional<trace::Record> message;
    uint64_t messages = 0;
    uint64_t bytes = 0;
  };

  void Write(const Call& call, absl::string_view remark = "");
  void WritePolls();

  TraceFile& file_;
  TraceFile::Track track_;
  std::vector<Call> open_;     // The innermost is last.
  std::optional<Call> polls_;  // A run of tests or probes in vain, which may go on.
};

}  // namespace mpid::launcher
