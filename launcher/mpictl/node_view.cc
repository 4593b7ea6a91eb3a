#include "launcher/mpictl/node_view.h"

#include "absl/strings/str_cat.h"
#include "launcher/common/job_view.h"
#include "launcher/common/json.h"

namespace mpid::launcher {
namespace {

const char* StateOf(const v1::DaemonStatus& node) {
  if (!node.error().empty()) return "down";
  if (!node.has_drain_reason()) return "up";
  return node.jobs() > 0 ? "draining" : "drained";
}

const std::string& ReasonOf(const v1::DaemonStatus& node) {
  return node.error().empty() ? node.drain_reason() : node.error();
}

}  // namespace

std::string NodesAsTable(const v1::NodeList& list) {
  std::vector<Row> rows = {{"HOST", "STATE", "JOBS", "RANKS", "REASON"}};
  for (const v1::DaemonStatus& node : list.nodes()) {
    const auto known = [&node](uint32_t count) {
      return node.error().empty() ? absl::StrCat(count) : "?";
    };
    rows.push_back({node.host(), StateOf(node), known(node.jobs()), known(node.ranks()),
                    ReasonOf(node).empty() ? "-" : ReasonOf(node)});
  }
  return Table(std::move(rows));
}

std::string NodesAsJson(const v1::NodeList& list) {
  Json nodes = Json::array();
  for (const v1::DaemonStatus& node : list.nodes()) {
    const auto known = [&node](int64_t number) {
      return node.error().empty() ? Json(number) : Json();
    };
    nodes.push_back({
        {"host", node.host()},
        {"state", StateOf(node)},
        {"daemon_pid", known(node.pid())},
        {"jobs", known(node.jobs())},
        {"ranks", known(node.ranks())},
        {"reason", NullIfUnset(ReasonOf(node))},
    });
  }
  return Dump({{"nodes", nodes}});
}

}  // namespace mpid::launcher
