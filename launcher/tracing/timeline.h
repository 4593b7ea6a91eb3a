// Lays the records of all nodes out in one trace: a group of rows for each rank and each worker.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "launcher/tracing/arrows.h"
#include "launcher/tracing/thread_row.h"
#include "launcher/tracing/trace_file.h"
#include "proto/v1/trace.pb.h"

namespace mpid::launcher {

class Timeline {
 public:
  // The `ranks` that the job starts with come first.
  Timeline(TraceFile file, uint32_t ranks);

  // `owner` names the batch's rank. `functions` is indexed by the functions' numbers.
  void Add(const v1::TraceBatch& batch, const std::string& owner,
           const std::vector<std::string>& functions);
  // Adds a remark for each thing that the trace lacks.
  absl::Status Finish(std::vector<std::string>& remarks);

 private:
  struct Color {
    std::string name;
    int64_t since = 0;
  };
  struct Lane {
    uint32_t process = 0;
    bool of_worker = false;
    std::map<uint32_t, ThreadRow> rows;
    uint32_t color_row = 0;
    std::vector<Color> colors;
  };

  Lane& LaneOf(const v1::TraceBatch& batch, const std::string& owner);
  ThreadRow& RowOf(Lane& lane, uint32_t thread);
  void Add(Lane& lane, const trace::Record& record, int64_t time,
           const std::vector<std::string>& functions);
  void PopColor(Lane& lane, int64_t time);

  TraceFile file_;
  const uint32_t first_ranks_;
  const int64_t start_;
  uint32_t last_id_;                                     // Of processes and threads alike.
  std::map<std::pair<uint64_t, uint32_t>, Lane> lanes_;  // By worker and number.
  std::map<uint64_t, uint32_t> process_of_worker_;
  Arrows arrows_;
  int64_t latest_ = 0;
  uint64_t dropped_ = 0;
};

}  // namespace mpid::launcher
