#include "launcher/tracing/timeline.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace mpid::launcher {
namespace {

using Kind = trace::Record::Kind;

// On the first node's monotonic clock.
int64_t Now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Timeline::Timeline(TraceFile file, uint32_t ranks)
    : file_(std::move(file)), first_ranks_(ranks), start_(Now()), last_id_(ranks) {}

Timeline::Lane& Timeline::LaneOf(const v1::TraceBatch& batch, const std::string& owner) {
  Lane& lane = lanes_[{batch.worker(), batch.lane()}];
  if (lane.process != 0) return lane;
  lane.of_worker = !batch.has_world();
  uint32_t& process = lane.of_worker ? process_of_worker_[batch.worker()] : lane.process;
  if (process == 0) {
    const bool is_first = !lane.of_worker && batch.world() == 0 && batch.rank() < first_ranks_;
    process = is_first ? batch.rank() + 1 : ++last_id_;
    file_.NameProcess(process,
                      absl::StrFormat("%s on %s (pid %d)", lane.of_worker ? "worker" : owner,
                                      batch.host(), batch.pid()));
  }
  lane.process = process;
  return lane;
}

ThreadRow& Timeline::RowOf(Lane& lane, uint32_t thread) {
  if (const auto found = lane.rows.find(thread); found != lane.rows.end()) return found->second;
  const bool is_main = !lane.of_worker && thread == 0;
  const TraceFile::Track track{lane.process, is_main ? lane.process : ++last_id_};
  file_.NameThread(track, lane.of_worker ? "worker"
                          : is_main      ? "MPI"
                                         : absl::StrCat("thread ", thread));
  return lane.rows.try_emplace(thread, file_, track).first->second;
}

void Timeline::Add(const v1::TraceBatch& batch, const std::string& owner,
                   const std::vector<std::string>& functions) {
  dropped_ += batch.dropped();
  for (absl::string_view rest = batch.records(); rest.size() >= sizeof(trace::Record);) {
    trace::Record record;
    std::memcpy(&record, rest.data(), sizeof record);
    rest.remove_prefix(sizeof record);
    Lane& lane = LaneOf(batch, owner);
    const int64_t time = static_cast<int64_t>(record.time) + batch.clock_offset() - start_;
    latest_ = std::max(latest_, time);
    if (record.kind == Kind::kMark) {
      file_.AddMark({RowOf(lane, record.thread).track(), time}, rest.substr(0, record.bytes));
      rest = absl::ClippedSubstr(rest, trace::Record::PlacesFor(record.bytes) * sizeof record);
    } else {
      Add(lane, record, time, functions);
    }
  }
  file_.Flush();
}

void Timeline::Add(Lane& lane, const trace::Record& record, int64_t time,
                   const std::vector<std::string>& functions) {
  ThreadRow& row = RowOf(lane, record.thread);
  switch (record.kind) {
    case Kind::kBegin:
      return row.Begin(time, functions[record.subject < functions.size() ? record.subject : 0],
                       lane.colors.empty() ? "" : lane.colors.back().name);
    case Kind::kArguments:
      return row.Describe(record);
    case Kind::kEnd:
      return row.End(time, record.failed);
    case Kind::kSent:
    case Kind::kReceived:
      if (!record.hidden) row.Describe(record);
      return arrows_.Add(record.value,
                         {{row.track(), time}, record.kind == Kind::kSent, record.hidden}, file_);
    case Kind::kPushColor:
      return lane.colors.push_back({absl::StrFormat("#%06x", record.value), time});
    case Kind::kPopColor:
      return PopColor(lane, time);
    case Kind::kActivity:
      return row.AddActivity(time, time + static_cast<int64_t>(record.value),
                             static_cast<trace::Activity>(record.subject));
    case Kind::kMark:
      return;
  }
}

// Viewers choose colours by name, so a colour is a slice on a row of its own.
void Timeline::PopColor(Lane& lane, int64_t time) {
  if (lane.colors.empty()) return;
  if (lane.color_row == 0) {
    lane.color_row = ++last_id_;
    file_.NameThread({lane.process, lane.color_row}, "color");
  }
  const Color& color = lane.colors.back();
  file_.AddSlice({{lane.process, lane.color_row}, color.since}, time, "color", color.name, "");
  lane.colors.pop_back();
}

absl::Status Timeline::Finish(std::vector<std::string>& remarks) {
  const int64_t end = std::max(latest_, Now() - start_);
  for (auto& [key, lane] : lanes_) {
    for (auto& [thread, row] : lane.rows) row.Finish(end);
    while (!lane.colors.empty()) PopColor(lane, end);
  }
  if (dropped_ != 0) {
    remarks.push_back(
        absl::StrFormat("the trace lacks %d slices of the workers' activity; raise "
                        "MPID_TRACE_BUFFER_KIB to keep them",
                        dropped_));
  }
  if (arrows_.gave_up()) {
    remarks.push_back(absl::StrFormat(
        "the trace has no arrows from the moment when %d messages were under way at once",
        Arrows::kMostWaiting));
  }
  if (arrows_.backwards() != 0) {
    remarks.push_back(absl::StrFormat(
        "the trace lacks the arrows of %d messages that seem to arrive before they were sent",
        arrows_.backwards()));
  }
  return file_.Close();
}

}  // namespace mpid::launcher
