#include "launcher/mpiexec/options.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "launcher/mpiexec/flags.h"
#include "launcher/mpiexec/text_file.h"
#include "os/words.h"

namespace mpid::launcher {
namespace {

using Words = std::span<const std::string>;

std::optional<absl::string_view> TakeWord(Words& words) {
  if (words.empty()) return std::nullopt;
  const absl::string_view word = words.front();
  words = words.subspan(1);
  return word;
}

// Takes one flag, and its values, off the front of `words`.
absl::Status ParseFlag(Words& words, Options& options) {
  const absl::string_view word = *TakeWord(words);
  const size_t equals = word.find('=');
  Use use{.name = word.substr(0, equals), .options = options, .program = options.programs.back()};
  const Flag* flag = FindFlag(use.name);
  if (flag == nullptr || (flag->value.empty() && equals != word.npos)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("unknown option '%s'; --help lists them", proto::Printable(word)));
  }
  if (flag->value.empty()) return flag->apply(use);
  use.value = equals != word.npos ? word.substr(equals + 1) : TakeWord(words).value_or("");
  std::optional<absl::string_view> second = "";
  // Two values may also come as one word, NAME=VALUE.
  if (absl::StrContains(flag->value, ' ')) {
    const size_t split = use.value.find('=');
    second = split != word.npos ? use.value.substr(split + 1) : TakeWord(words);
    use.value = use.value.substr(0, split);
  }
  if (use.value.empty() || !second) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s needs a value: %s", use.name, flag->value));
  }
  use.second_value = *second;
  return flag->apply(use);
}

void BeginProgram(Options& options) {
  const ProgramOptions& last = options.programs.back();
  ProgramOptions next{.listed_hosts = last.listed_hosts,
                      .host_file = last.host_file,
                      .ranks_per_node = last.ranks_per_node,
                      .one_by_one = last.one_by_one,
                      .path = last.path,
                      .exported = last.exported};
  options.programs.push_back(std::move(next));
}

// `words` holds no ":".
absl::Status ParseProgram(Words words, Options& options) {
  if (!options.programs.back().arguments.empty()) BeginProgram(options);
  while (!words.empty() && absl::StartsWith(words.front(), "-")) {
    if (words.front() == "--") {
      words = words.subspan(1);
      break;
    }
    absl::Status parsed = ParseFlag(words, options);
    if (!parsed.ok() || !options.text_to_show.empty()) return parsed;
  }
  if (!options.programs_file.empty()) {
    if (words.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError("a file of programs cannot be followed by a program");
  }
  if (words.empty()) return absl::InvalidArgumentError("no program to run; --help shows the usage");
  options.programs.back().arguments.assign(words.begin(), words.end());
  return absl::OkStatus();
}

absl::Status ParsePrograms(Words words, Options& options) {
  for (auto start = words.begin();; ++start) {
    const auto end = std::find(start, words.end(), ":");
    absl::Status parsed = ParseProgram({start, end}, options);
    if (!parsed.ok() || end == words.end() || !options.text_to_show.empty()) return parsed;
    start = end;
  }
}

absl::Status ParseProgramsFile(Options& options) {
  const std::string path = std::exchange(options.programs_file, "");
  absl::Status status = ForEachLine(path, [&options](absl::string_view line) {
    std::optional<std::vector<std::string>> words = os::SplitWords({line.data(), line.size()});
    if (!words) return absl::InvalidArgumentError("a quote is not closed");
    if (words->empty()) return absl::OkStatus();
    if (words->back() == ":") words->pop_back();
    absl::Status parsed = ParsePrograms(*words, options);
    if (options.programs_file.empty()) return parsed;
    return absl::InvalidArgumentError("a file of programs cannot name another");
  });
  if (!status.ok() || !options.programs.back().arguments.empty()) return status;
  return absl::InvalidArgumentError("'" + proto::Printable(path) + "' names no program");
}

}  // namespace

absl::StatusOr<Options> ParseOptions(Words words) {
  Options options;
  ProgramOptions& first = options.programs.emplace_back();
  absl::Status status;
  for (const auto& [variable, flag] :
       {std::pair{kTimeoutVariable, "timeout"}, {"MPIEXEC_UNIVERSE_SIZE", "usize"}}) {
    const char* value = getenv(variable);
    if (value == nullptr || *value == '\0') continue;
    status.Update(FindFlag(flag)->apply(
        {.name = variable, .value = value, .options = options, .program = first}));
  }
  if (status.ok()) status = ParsePrograms(words, options);
  if (!options.text_to_show.empty()) return options;
  if (status.ok() && !options.programs_file.empty()) status = ParseProgramsFile(options);
  if (!status.ok()) return status;
  return options;
}

}  // namespace mpid::launcher
