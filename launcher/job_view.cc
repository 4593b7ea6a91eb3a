#include "launcher/job_view.h"

#include <algorithm>
#include <array>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "nlohmann/json.hpp"
#include "proto/job_spec.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::array<std::string, 7>;

std::string NameOf(v1::RankState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::RankState_Name(state), "RANK_STATE_"));
}

const std::string& HostOf(const v1::JobStatus& job, const v1::NodeStatus& node) {
  return job.spec().nodes(static_cast<int>(node.node())).name();
}

template <typename T>
Json NullIfUnset(const T& value) {
  return value == T() ? Json() : Json(value);
}

Json ToJson(const google::protobuf::RepeatedPtrField<v1::Counter>& counters) {
  Json object = Json::object();
  for (const v1::Counter& counter : counters) object[counter.name()] = counter.value();
  return object;
}

Json ToJson(const v1::JobStatus& job) {
  const v1::JobSpec& spec = job.spec();
  Json programs = Json::array();
  for (const v1::Program& program : spec.programs()) {
    programs.push_back({{"command", program.arguments()}, {"ranks", program.ranks()}});
  }
  Json nodes = Json::array();
  Json ranks = Json::array();
  for (const v1::NodeStatus& node : job.nodes()) {
    nodes.push_back({
        {"host", HostOf(job, node)},
        {"daemon_pid", NullIfUnset(node.daemon_pid())},
        {"worker_pid", NullIfUnset(node.worker_pid())},
        {"error", NullIfUnset(node.error())},
        {"counters", ToJson(node.counters())},
    });
    for (const v1::RankStatus& rank : node.ranks()) {
      ranks.push_back({
          {"rank", rank.rank()},
          {"host", HostOf(job, node)},
          {"pid", NullIfUnset(rank.pid())},
          {"state", NameOf(rank.state())},
          {"call", NullIfUnset(rank.call())},
          {"cpus", rank.cpus()},
          {"counters", ToJson(rank.counters())},
      });
    }
  }
  return {
      {"id", proto::JobName(spec.id())},
      {"uid", spec.uid()},
      {"launcher_pid", spec.launcher_pid()},
      {"size", proto::JobSize(spec)},
      {"progress", std::string(proto::NameOf(spec.settings().progress()))},
      {"programs", programs},
      {"nodes", nodes},
      {"ranks", ranks},
  };
}

std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

void AddRows(const v1::JobStatus& job, std::vector<Row>& rows) {
  const v1::JobSpec& spec = job.spec();
  const std::string name = proto::JobName(spec.id());
  for (const v1::NodeStatus& node : job.nodes()) {
    const std::string& host = HostOf(job, node);
    if (!node.error().empty()) rows.push_back({name, "?", host, "?", "unknown", "?", node.error()});
    for (const v1::RankStatus& rank : node.ranks()) {
      rows.push_back(
          {name, absl::StrCat(rank.rank()), host, absl::StrCat(rank.pid()), NameOf(rank.state()),
           rank.call().empty() ? "-" : rank.call(),
           absl::StrJoin(spec.programs(proto::ProgramOf(spec, rank.rank())).arguments(), " ")});
    }
  }
}

}  // namespace

std::string JobsAsTable(const Jobs& jobs) {
  std::vector<Row> rows = {{"JOB", "RANK", "HOST", "PID", "STATE", "CALL", "COMMAND"}};
  for (const v1::JobStatus& job : jobs) AddRows(job, rows);
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = proto::Printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      absl::StrAppendFormat(&table, "%-*s  ", widths[column], row[column]);
    }
    absl::StrAppend(&table, row.back(), "\n");
  }
  return table;
}

std::string JobsAsJson(const Jobs& jobs) {
  Json list = Json::array();
  for (const v1::JobStatus& job : jobs) list.push_back(ToJson(job));
  return Dump({{"jobs", list}});
}

std::string JobAsJson(const v1::JobStatus& job) { return Dump(ToJson(job)); }

}  // namespace mpid::launcher
