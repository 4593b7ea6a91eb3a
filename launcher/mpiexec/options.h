// mpiexec's command line. Its words such as -np and ":" fit no flag library's grammar.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launcher/mpiexec/hosts.h"
#include "launcher/mpiexec/rank_streams.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

// Which of the launcher's variables ranks get, and which others.
struct Variables {
  std::optional<bool> only_listed;
  std::vector<std::string> listed;
  std::vector<std::string> entries;  // NAME=VALUE.
};

struct ProgramOptions {
  std::vector<std::string> arguments;
  std::optional<uint32_t> ranks;
  std::string directory;
  Variables variables;

  // The next program starts with these.
  Hosts listed_hosts;
  Hosts host_file;
  std::optional<uint32_t> ranks_per_node;
  bool one_by_one = false;  // Hosts take turns, instead of filling their slots.
  std::string path;
  std::vector<std::string> exported;  // NAME=VALUE.

  bool has_own_hosts = false;
};

struct Options {
  std::vector<ProgramOptions> programs;
  std::string programs_file;  // Until it has been read.
  Variables variables;
  v1::Settings settings;  // Those that are set replace the environment's.
  std::optional<uint32_t> virtual_nodes;
  std::optional<v1::Launch> launch;
  v1::Binding binding = v1::BINDING_SHARE;
  v1::Spread spread = v1::SPREAD_NONE;
  uint32_t cores_per_rank = 0;  // 0 unless it is given.
  bool report_bindings = false;
  bool preload = false;
  std::optional<uint32_t> input_rank = 0;
  OutputOptions output;
  uint32_t universe_size = 0;    // 0 for the slots.
  uint32_t timeout_seconds = 0;  // 0 for none.
  std::string counters_file;
  std::string trace_file;
  std::string text_to_show;  // Instead of running a job. The rest is then incomplete.
};

// `words` is without the command's own name.
absl::StatusOr<Options> ParseOptions(std::span<const std::string> words);

}  // namespace mpid::launcher
