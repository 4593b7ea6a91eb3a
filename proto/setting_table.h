// Every setting, once. The table gives the MPID_* variables, the tool interface's control variables
// and docs/settings.md; after a change, run `bazel run //proto:settings_page >docs/settings.md`.
// libmpi includes this, so it needs no library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpid::proto {

inline constexpr uint32_t kMaxVirtualNodes = 256;

struct Setting {
  enum class Topic : uint8_t { kEngine, kLaunch, kFaults, kTracing };
  enum class Form : uint8_t { kCount, kChoice, kText, kCommand, kPorts };

  struct Value {
    std::string text;
    uint32_t number = 0;  // A count, a choice's place among the choices, or the first port.
    uint32_t last_port = 0;
  };
  struct Values {
    Form form;
    uint32_t most = 0;
    std::string_view choices = {};  // Between bars, in the order of their numbers.
  };

  std::vector<std::string_view> Choices() const;
  // Completes "it must be".
  std::string Expectation() const;
  std::optional<Value> Parse(std::string_view text) const;

  const char* name;
  Topic topic;
  Values values;
  const char* default_value;
  const char* description;
};

// `store` puts a value into a v1::Settings. Those that have none to fill use this for its type.
struct NoStore {
  constexpr NoStore(auto /*store*/) {}  // NOLINT(google-explicit-constructor)
};

template <typename Store>
struct SettingRow {
  Setting setting;
  Store store;
};

namespace setting_table {

using enum Setting::Topic;
using enum Setting::Form;

// clang-format off
template <typename Store>
inline constexpr SettingRow<Store> kRows[] = {
  {{"MPID_PROGRESS", kEngine, {kChoice, 0, "assisted|daemon"}, "assisted",
    "who moves messages: ranks that are in an MPI call help, or the job's worker does it all"},
   [](auto& to, auto& value) { to.set_progress(decltype(to.progress())(value.number)); }},
  {{"MPID_PROGRESS_THREADS", kEngine, {kCount, 64}, "1",
    "progress threads in each of the job's workers"},
   [](auto& to, auto& value) { to.set_progress_threads(value.number); }},
  {{"MPID_LANES", kEngine, {kCount, 64}, "",
    "network threads in each of the job's workers; by default one for every 32 ranks on the node, "
    "or for every 8 if it has so many RDMA devices"},
   [](auto& to, auto& value) { to.set_lanes(value.number); }},
  {{"MPID_SEGMENT_MIB", kEngine, {kCount, 1 << 24}, "",
    "most shared memory on one node for a job's messages, and as much for its windows; by default "
    "the node's memory"},
   [](auto& to, auto& value) { to.set_segment_mib(value.number); }},
  {{"MPID_PROTOCOL", kEngine, {kChoice, 0, "auto|pipeline|cma|shared-cma|eager"}, "auto",
    "how long messages move within a node, wherever that protocol is possible"},
   [](auto& to, auto& value) { to.set_protocol(decltype(to.protocol())(value.number)); }},
  {{"MPID_ASSUME_TOPOLOGY", kEngine, {kText}, "",
    "choose algorithms as for a made-up machine, as to repeat its sums; in hwloc's synthetic form, "
    "such as 'package:2 l3:8 core:8 pu:1'"},
   [](auto& to, auto& value) { to.set_assumed_topology(value.text); }},

  {{"MPID_VIRTUAL_NODES", kLaunch, {kCount, kMaxVirtualNodes}, "1",
    "the default for --virtual-nodes"},
   [](auto& to, auto& value) { to.set_virtual_nodes(value.number); }},
  {{"MPID_INSTANCE", kLaunch, {kText}, "",
    "jobs and mpictl share an mpid only if theirs is the same"},
   [](auto& to, auto& value) { to.set_instance(value.text); }},
  {{"MPID_INTERFACE", kLaunch, {kText}, "",
    "the network interface between hosts, as --interface"},
   [](auto& to, auto& value) { to.set_interface(value.text); }},
  {{"MPID_PORTS", kLaunch, {kPorts}, "",
    "the TCP ports that the job may listen on, as --ports"},
   [](auto& to, auto& value) {
     to.set_first_port(value.number);
     to.set_last_port(value.last_port);
   }},
  {{"MPID_REPORT_LINKS", kLaunch, {kChoice, 0, "no|yes"}, "no",
    "say which transports and devices each link between nodes uses, as --report-links"},
   [](auto& to, auto& value) { to.set_report_links(value.number != 0); }},
  {{"MPID_ENCRYPT", kLaunch, {kChoice, 0, "no|yes"}, "no",
    "encrypt and authenticate the messages between nodes, as --encrypt"},
   [](auto& to, auto& value) { to.set_encrypt(value.number != 0); }},
  {{"MPID_ALLOW_ATTACH", kLaunch, {kChoice, 0, "no|yes"}, "no",
    "let any process of the user trace the ranks, where Yama is on, as --allow-attach"},
   [](auto& to, auto& value) { to.set_allow_attach(value.number != 0); }},
  {{"MPID_SSH", kLaunch, {kCommand}, "ssh",
    "the command that reaches other hosts, and its options; it is split at spaces"},
   [](auto& to, auto& value) { to.set_ssh(value.text); }},

  {{"MPID_NODE_TIMEOUT", kFaults, {kCount, 86400}, "30",
    "the longest outage, in seconds, that a node survives, as --node-timeout"},
   [](auto& to, auto& value) { to.set_node_timeout_seconds(value.number); }},
  {{"MPID_CONNECT_TIMEOUT", kFaults, {kCount, 1'000'000'000}, "180",
    "seconds that MPI_Comm_connect waits to be accepted, unless its info has a timeout"},
   [](auto& /*to*/, auto& /*value*/) {}},  // Only libmpi reads it.
  {{"MPID_ON_DEADLOCK", kFaults, {kChoice, 0, "report|abort|ignore"}, "report",
    "what to do when every rank waits for another, as --on-deadlock"},
   [](auto& to, auto& value) { to.set_on_deadlock(decltype(to.on_deadlock())(value.number)); }},
  {{"MPID_SUSPECT_AFTER", kFaults, {kCount, 1'000'000}, "60",
    "seconds until a hang that another thread could end is reported"},
   [](auto& to, auto& value) { to.set_suspect_seconds(value.number); }},

  {{"MPID_TRACE_BUFFER_KIB", kTracing, {kCount, 16 << 10}, "1024",
    "the buffer of each rank and worker thread under --trace"},
   [](auto& to, auto& value) { to.set_trace_buffer_kib(value.number); }},
};
// clang-format on

}  // namespace setting_table

std::vector<Setting> AllSettings();

// For a rank, whose environment has the job's settings. Empty if there is no default either.
Setting::Value SettingInEnvironment(std::string_view name);

}  // namespace mpid::proto
