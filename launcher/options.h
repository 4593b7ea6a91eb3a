// mpiexec's command line. Its words such as -np and ":" fit no flag library's grammar.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

struct Options {
  std::vector<v1::Program> programs;
  std::optional<uint32_t> virtual_nodes;
  v1::Binding binding = v1::BINDING_CORE;
  std::string counters_file;
  bool help = false;  // The rest is then incomplete.
};

// `words` is without the command's own name.
absl::StatusOr<Options> ParseOptions(std::span<const std::string> words);

std::string Usage();

}  // namespace mpid::launcher
