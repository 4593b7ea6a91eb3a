#include "daemon/service/history.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_join.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr size_t kJobsKeptPerUser = 100;
constexpr size_t kMostTextBytes = 1024;
constexpr int kMostCauses = 4;

constexpr std::pair<std::string_view, Sum> kCounters[] = {
    {"deadlocks", Sum::kDeadlocks},
    {"matches_by_rank", Sum::kMessages},
    {"matches_by_worker", Sum::kMessages},
    {"network_bytes_sent", Sum::kNetworkBytesSent},
    {"network_bytes_received", Sum::kNetworkBytesReceived},
    {"file_bytes_read", Sum::kFileBytesRead},
    {"file_bytes_written", Sum::kFileBytesWritten},
};

std::string Shortened(const std::string& text) {
  return text.size() <= kMostTextBytes ? text : text.substr(0, kMostTextBytes) + "...";
}

}  // namespace

Sums Sums::Of(const v1::NodeStatus& status) {
  Sums sums;
  const auto add = [&sums](const google::protobuf::RepeatedPtrField<v1::Counter>& counters) {
    for (const v1::Counter& counter : counters) {
      for (const auto& [name, sum] : kCounters) {
        if (name == counter.name()) sums[sum] += counter.value();
      }
    }
  };
  add(status.counters());
  for (const v1::RankStatus& rank : status.ranks()) add(rank.counters());
  return sums;
}

void History::CountStart() {
  const std::lock_guard lock(mutex_);
  ++sums_[Sum::kJobsStarted];
}

void History::Count(const v1::NodeStatus& status, Sums& counted) {
  Sums now = Sums::Of(status);
  const std::lock_guard lock(mutex_);
  for (const auto& [name, sum] : kCounters) {
    if (now[sum] > counted[sum]) sums_[sum] += now[sum] - std::exchange(counted[sum], now[sum]);
  }
}

Sums History::sums() const {
  const std::lock_guard lock(mutex_);
  return sums_;
}

void History::Add(const v1::JobSpec& spec, v1::FinishedJob end) {
  end.set_id(spec.id());
  end.set_uid(spec.uid());
  end.set_host(Shortened(spec.nodes(0).name()));
  end.set_ranks(proto::JobSize(spec));
  end.set_command(Shortened(
      absl::StrJoin(spec.programs(), " : ", [](std::string* all, const v1::Program& program) {
        all->append(absl::StrJoin(program.arguments(), " "));
      })));
  const auto causes = std::move(*end.mutable_causes());
  end.clear_causes();
  for (int index = 0; index < std::min(causes.size(), kMostCauses); ++index) {
    end.add_causes(Shortened(causes[index]));
  }
  const std::lock_guard lock(mutex_);
  ++sums_[end.exit_status() == 0 ? Sum::kJobsSucceeded : Sum::kJobsFailed];
  std::deque<v1::FinishedJob>& jobs = jobs_[spec.uid()];
  if (jobs.size() == kJobsKeptPerUser) jobs.pop_front();
  jobs.push_back(std::move(end));
}

std::vector<v1::FinishedJob> History::JobsFor(const Caller& caller) const {
  const std::lock_guard lock(mutex_);
  std::vector<v1::FinishedJob> chosen;
  for (const auto& [user, jobs] : jobs_) {
    if (caller.MayHandleJobsOf(user)) chosen.insert(chosen.end(), jobs.begin(), jobs.end());
  }
  return chosen;
}

}  // namespace mpid::daemon
