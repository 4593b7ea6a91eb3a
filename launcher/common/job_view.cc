#include "launcher/common/job_view.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "launcher/common/json.h"
#include "proto/job_spec.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

const std::string& HostOf(const v1::JobStatus& job, const v1::NodeStatus& node) {
  return job.spec().nodes(static_cast<int>(node.node())).name();
}

Json ToJson(const google::protobuf::RepeatedPtrField<v1::Counter>& counters) {
  Json object = Json::object();
  for (const v1::Counter& counter : counters) object[counter.name()] = counter.value();
  return object;
}

Json ToJson(const v1::RankStatus& rank, const std::string& host) {
  return {
      {"rank", rank.rank()},
      {"host", host},
      {"pid", NullIfUnset(rank.pid())},
      {"state", NameOf(rank.state())},
      {"call", NullIfUnset(rank.call())},
      {"cpus", rank.cpus()},
      {"counters", ToJson(rank.counters())},
  };
}

// A spawned world's programs are only its worker's word, and need not add up.
std::vector<std::string> CommandOf(const google::protobuf::RepeatedPtrField<v1::Program>& programs,
                                   uint32_t rank) {
  for (const v1::Program& program : programs) {
    if (rank < program.ranks()) return {program.arguments().begin(), program.arguments().end()};
    rank -= program.ranks();
  }
  return {};
}

Json ToJson(const v1::JobStatus& job) {
  const v1::JobSpec& spec = job.spec();
  Json programs = Json::array();
  for (const v1::Program& program : spec.programs()) {
    programs.push_back({{"command", program.arguments()}, {"ranks", program.ranks()}});
  }
  Json nodes = Json::array();
  Json ranks = Json::array();
  std::map<std::pair<uint32_t, uint32_t>, Json> spawned;
  for (const v1::NodeStatus& node : job.nodes()) {
    nodes.push_back({
        {"host", HostOf(job, node)},
        {"daemon_pid", NullIfUnset(node.daemon_pid())},
        {"worker_pid", NullIfUnset(node.worker_pid())},
        {"error", NullIfUnset(node.error())},
        {"counters", ToJson(node.counters())},
    });
    for (const v1::RankStatus& rank : node.ranks())
      ranks.push_back(ToJson(rank, HostOf(job, node)));
    for (const v1::WorldStatus& world : node.spawned()) {
      for (const v1::RankStatus& rank : world.ranks()) {
        Json& entry = spawned[{world.number(), rank.rank()}] = ToJson(rank, HostOf(job, node));
        entry["world"] = world.number();
        entry["command"] = CommandOf(world.programs(), rank.rank());
      }
    }
  }
  Json spawned_ranks = Json::array();
  for (auto& [name, entry] : spawned) spawned_ranks.push_back(std::move(entry));
  std::sort(ranks.begin(), ranks.end(),
            [](const Json& one, const Json& other) { return one["rank"] < other["rank"]; });
  return {
      {"id", proto::JobName(spec.id())},
      {"uid", spec.uid()},
      {"launcher_pid", spec.launcher_pid()},
      {"size", proto::JobSize(spec)},
      {"progress", std::string(proto::NameOf(spec.settings().progress()))},
      {"programs", programs},
      {"nodes", nodes},
      {"ranks", ranks},
      {"spawned_ranks", spawned_ranks},
  };
}

// In the order of the ranks, and then the nodes that did not answer.
std::vector<Row> RowsOf(const v1::JobStatus& job) {
  const v1::JobSpec& spec = job.spec();
  const std::string name = proto::JobName(spec.id());
  std::multimap<std::pair<uint32_t, uint32_t>, Row> by_rank;
  for (const v1::NodeStatus& node : job.nodes()) {
    const std::string& host = HostOf(job, node);
    if (!node.error().empty()) {
      by_rank.emplace(std::pair(UINT32_MAX, UINT32_MAX),
                      Row{name, "?", host, "?", "unknown", "?", node.error()});
    }
    const auto add = [&](uint32_t world, const auto& programs, const auto& ranks) {
      for (const v1::RankStatus& rank : ranks) {
        by_rank.emplace(
            std::pair(world, rank.rank()),
            Row{name, absl::StrCat(world == 0 ? "" : absl::StrCat(world, "."), rank.rank()), host,
                absl::StrCat(rank.pid()), NameOf(rank.state()),
                rank.call().empty() ? "-" : rank.call(),
                absl::StrJoin(CommandOf(programs, rank.rank()), " ")});
      }
    };
    add(0, spec.programs(), node.ranks());
    for (const v1::WorldStatus& world : node.spawned()) {
      add(world.number(), world.programs(), world.ranks());
    }
  }
  std::vector<Row> rows;
  rows.reserve(by_rank.size());
  for (auto& [rank, row] : by_rank) rows.push_back(std::move(row));
  return rows;
}

}  // namespace

std::string NameOf(v1::RankState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::RankState_Name(state), "RANK_STATE_"));
}

std::string UserName(uid_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? user->pw_name : absl::StrCat(uid);
}

std::string JobsAsTable(const Jobs& jobs) {
  const bool with_users = std::any_of(jobs.begin(), jobs.end(), [](const v1::JobStatus& job) {
    return job.spec().uid() != geteuid();
  });
  std::vector<Row> rows;
  const auto add = [&](Row row, const std::string& user) {
    if (with_users) row.insert(row.begin() + 1, user);
    rows.push_back(std::move(row));
  };
  add({"JOB", "RANK", "HOST", "PID", "STATE", "CALL", "COMMAND"}, "USER");
  for (const v1::JobStatus& job : jobs) {
    const std::string user = with_users ? UserName(job.spec().uid()) : "";
    for (Row& row : RowsOf(job)) add(std::move(row), user);
  }
  return Table(std::move(rows));
}

std::string Table(std::vector<Row> rows) {
  std::vector<size_t> widths(rows.front().size());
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

std::string JsonString(absl::string_view text) {
  return std::string(absl::StripSuffix(Dump(std::string(text)), "\n"));
}

}  // namespace mpid::launcher
