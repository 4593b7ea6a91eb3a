#include "launcher/options.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "proto/job_spec.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

// One use of a flag. It applies to the whole job, or to the last of `options.programs`.
struct Use {
  absl::string_view name;
  absl::string_view value;
  Options& options;
};

struct Flag {
  std::vector<absl::string_view> names;  // Each is taken with one dash or two.
  absl::string_view value;               // Empty if it takes none.
  absl::string_view description;
  absl::Status (*apply)(const Use&);
};

absl::Status SetRanks(const Use& use) {
  const absl::StatusOr<uint32_t> count = proto::ParseCount(use.name, use.value, proto::kMaxRanks);
  if (count.ok()) use.options.programs.back().set_ranks(*count);
  return count.status();
}

absl::Status SetVirtualNodes(const Use& use) {
  const absl::StatusOr<uint32_t> count =
      proto::ParseCount(use.name, use.value, proto::kMaxVirtualNodes);
  if (count.ok()) use.options.virtual_nodes = *count;
  return count.status();
}

absl::Status SetBinding(const Use& use) {
  if (use.value != "core" && use.value != "none") {
    return absl::InvalidArgumentError(absl::StrFormat("%s must be 'core' or 'none', not '%s'",
                                                      use.name, proto::Printable(use.value)));
  }
  use.options.binding = use.value == "core" ? v1::BINDING_CORE : v1::BINDING_NONE;
  return absl::OkStatus();
}

absl::Status SetCountersFile(const Use& use) {
  use.options.counters_file = std::string(use.value);
  return absl::OkStatus();
}

absl::Status SetHelp(const Use& use) {
  use.options.help = true;
  return absl::OkStatus();
}

absl::Status Ignore(const Use& /*use*/) { return absl::OkStatus(); }

const std::vector<Flag>& Flags() {
  static const std::vector<Flag> flags = {
      {{"-n", "-np"}, "N", "ranks of the program that follows (1)", SetRanks},
      {{"--virtual-nodes"},
       "K",
       "spread the ranks over K daemons on this machine",
       SetVirtualNodes},
      {{"--bind-to"}, "core|none", "whether to bind ranks where they fit (core)", SetBinding},
      {{"--counters"}, "FILE", "write the job's final counters there, as JSON", SetCountersFile},
      {{"--oversubscribe", "--allow-run-as-root"}, "", "accepted; neither is needed", Ignore},
      {{"-h", "--help"}, "", "show this text", SetHelp},
  };
  return flags;
}

absl::string_view WithoutDashes(absl::string_view name) {
  return absl::StripPrefix(absl::StripPrefix(name, "-"), "-");
}

const Flag* FindFlag(absl::string_view name) {
  for (const Flag& flag : Flags()) {
    for (const absl::string_view spelling : flag.names) {
      if (WithoutDashes(spelling) == WithoutDashes(name)) return &flag;
    }
  }
  return nullptr;
}

// Takes one flag, and its value, off the front of `words`.
absl::Status ParseFlag(std::span<const std::string>& words, Options& options) {
  const absl::string_view word = words.front();
  words = words.subspan(1);
  const size_t equals = word.find('=');
  Use use{.name = word.substr(0, equals), .options = options};
  const Flag* flag = FindFlag(use.name);
  if (flag == nullptr || (flag->value.empty() && equals != word.npos)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("unknown option '%s'; --help lists them", proto::Printable(word)));
  }
  if (flag->value.empty()) return flag->apply(use);
  if (equals != word.npos) {
    use.value = word.substr(equals + 1);
  } else if (!words.empty()) {
    use.value = words.front();
    words = words.subspan(1);
  }
  if (!use.value.empty()) return flag->apply(use);
  return absl::InvalidArgumentError(absl::StrFormat("%s needs a value: %s", use.name, flag->value));
}

// `words` holds no ":".
absl::Status ParseProgram(std::span<const std::string> words, Options& options) {
  options.programs.emplace_back().set_ranks(1);
  while (!words.empty() && absl::StartsWith(words.front(), "-")) {
    if (words.front() == "--") {
      words = words.subspan(1);
      break;
    }
    if (absl::Status parsed = ParseFlag(words, options); !parsed.ok() || options.help)
      return parsed;
  }
  if (words.empty()) return absl::InvalidArgumentError("no program to run; --help shows the usage");
  for (const std::string& word : words) options.programs.back().add_arguments(word);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Options> ParseOptions(std::span<const std::string> words) {
  Options options;
  uint64_t ranks = 0;
  for (auto start = words.begin();; ++start) {
    const auto end = std::find(start, words.end(), ":");
    if (absl::Status parsed = ParseProgram({start, end}, options); !parsed.ok()) return parsed;
    ranks += options.programs.back().ranks();
    if (end == words.end() || options.help) break;
    start = end;
  }
  if (ranks <= proto::kMaxRanks) return options;
  return absl::InvalidArgumentError(
      absl::StrFormat("a job has at most %d ranks, not %d", proto::kMaxRanks, ranks));
}

std::string Usage() {
  std::string text =
      "Usage: mpiexec [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n"
      "Runs the programs as the ranks of one MPI job.\n\nOptions:\n";
  for (const Flag& flag : Flags()) {
    absl::StrAppendFormat(&text, "  %s%s%s\n      %s\n", absl::StrJoin(flag.names, ", "),
                          flag.value.empty() ? "" : " ", flag.value, flag.description);
  }
  return text + "\nVariables, with their defaults:\n" + proto::DescribeSettings();
}

}  // namespace mpid::launcher
