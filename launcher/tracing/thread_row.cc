#include "launcher/tracing/thread_row.h"

#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace mpid::launcher {
namespace {

// A program that polls would otherwise write gigabytes. With longer gaps, it also does other work.
constexpr int64_t kLongestGapInPolling = 10'000;

bool IsPoll(absl::string_view function) {
  return absl::StartsWith(function, "MPI_Test") ||
         absl::StartsWith(function, "MPI_Request_get_status") || function == "MPI_Iprobe" ||
         function == "MPI_Improbe" || function == "MPI_Parrived" || function == "MPI_Win_test";
}

void AppendMember(std::string& members, absl::string_view key, int32_t value) {
  if (value == trace::kAbsent) return;
  absl::StrAppend(&members, ",\"", key, "\":");
  if (value >= 0) return absl::StrAppend(&members, value);
  members += value == trace::kAny         ? R"("any")"
             : value == trace::kNoProcess ? R"("MPI_PROC_NULL")"
                                          : R"("MPI_ROOT")";
}

std::string MembersOf(const trace::Record& record) {
  std::string members;
  AppendMember(members, "comm", record.comm);
  AppendMember(members, record.peer_is_root ? "root" : "peer", record.peer);
  AppendMember(members, "tag", record.tag);
  AppendMember(members, "type", record.type);
  return members;
}

}  // namespace

void ThreadRow::Begin(int64_t time, const std::string& function, const std::string& color) {
  open_.push_back({.function = function, .color = color, .begin = time});
}

void ThreadRow::Describe(const trace::Record& record) {
  if (open_.empty()) return;
  Call& call = open_.back();
  if (record.kind == trace::Record::Kind::kSent && call.arguments) return;  // They are its own.
  call.bytes += record.bytes;
  if (record.kind == trace::Record::Kind::kArguments) {
    call.arguments = record;
  } else if (call.messages++ == 0) {
    call.message = record;
  }
}

void ThreadRow::End(int64_t time, bool failed) {
  if (open_.empty()) return;
  Call call = std::move(open_.back());
  open_.pop_back();
  call.end = time;
  const bool in_vain = IsPoll(call.function) && call.messages == 0 && !failed && open_.empty();
  if (in_vain && polls_ && polls_->function == call.function &&
      call.begin - polls_->end <= kLongestGapInPolling) {
    polls_->end = time;
    ++polls_->repeats;
    return;
  }
  WritePolls();
  if (in_vain) {
    polls_ = std::move(call);
  } else {
    Write(call, failed ? R"(,"failed":true)" : "");
  }
}

void ThreadRow::AddActivity(int64_t begin, int64_t end, trace::Activity activity) {
  static constexpr std::array kNames = {"engine", "stand in", "network", "files",
                                        "trace buffer full"};
  const auto index = static_cast<size_t>(activity);
  if (index >= kNames.size()) return;
  const bool is_stall = activity == trace::Activity::kStall;
  file_.AddSlice({track_, begin}, end, is_stall ? "trace" : "worker", kNames[index], "");
}

void ThreadRow::Finish(int64_t time) {
  WritePolls();
  for (Call& call : open_) {
    call.end = time;
    Write(call, R"(,"unfinished":true)");
  }
  open_.clear();
}

void ThreadRow::WritePolls() {
  if (polls_) Write(*polls_);
  polls_.reset();
}

void ThreadRow::Write(const Call& call, absl::string_view remark) {
  std::string members;
  if (call.arguments) {
    members = MembersOf(*call.arguments);
  } else if (call.message && call.messages == 1) {
    members = MembersOf(*call.message);
  } else if (call.messages != 0) {
    absl::StrAppend(&members, R"(,"messages":)", call.messages);
  }
  if (call.bytes != 0) absl::StrAppend(&members, R"(,"bytes":)", call.bytes);
  if (call.repeats != 1) absl::StrAppend(&members, R"(,"calls":)", call.repeats);
  if (!call.color.empty()) absl::StrAppend(&members, R"(,"color":")", call.color, "\"");
  absl::StrAppend(&members, remark);
  file_.AddSlice({track_, call.begin}, call.end, "mpi", call.function, members);
}

}  // namespace mpid::launcher
