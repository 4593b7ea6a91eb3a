#include "launcher/mpiexec/flags.h"

#include <cstdlib>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "launcher/mpiexec/version.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

template <typename T>
using Choices = std::initializer_list<std::pair<absl::string_view, T>>;

absl::Status Refuse(const Use& use, absl::string_view expected) {
  return absl::InvalidArgumentError(
      absl::StrFormat("%s must be %s, not '%s'", use.name, expected, proto::Printable(use.value)));
}

template <typename Target, typename Value>
absl::Status Assign(Target& target, const Value& value) {
  target = Target(value);
  return absl::OkStatus();
}

template <typename Target>
absl::Status Count(const Use& use, absl::string_view text, uint32_t most, Target& target) {
  const absl::StatusOr<uint32_t> count = proto::ParseCount(use.name, text, most);
  if (count.ok()) target = *count;
  return count.status();
}

template <typename T, typename Target>
absl::Status Choose(const Use& use, Choices<T> choices, Target& target) {
  std::vector<absl::string_view> names;
  for (const auto& [name, choice] : choices) {
    if (absl::EqualsIgnoreCase(name, use.value)) return Assign(target, choice);
    names.push_back(name);
  }
  return Refuse(use, "one of " + absl::StrJoin(names, ", "));
}

// A program that names hosts has none of those of the program before it.
ProgramOptions& WithOwnHosts(ProgramOptions& program) {
  if (!std::exchange(program.has_own_hosts, true)) program.listed_hosts = program.host_file = {};
  return program;
}

absl::Status SetMapping(const Use& use) {
  constexpr char kForms[] =
      "slot, core, hwthread, socket, package, numa, node or ppr:N:node, with :PE=N if need be";
  const std::vector<std::string> parts = absl::StrSplit(absl::AsciiStrToLower(use.value), ':');
  const std::string& unit = parts[0];
  size_t next = 1;
  absl::Status status;
  use.program.one_by_one = unit == "node";
  if (unit == "ppr" && parts.size() >= 3 && parts[2] == "node") {
    status = Count(use, parts[1], proto::kMaxRanks, use.program.ranks_per_node);
    next = 3;
  } else if (unit == "socket" || unit == "package" || unit == "numa") {
    use.options.spread = unit == "numa" ? v1::SPREAD_NUMA : v1::SPREAD_PACKAGE;
  } else if (!unit.empty() && unit != "slot" && unit != "core" && unit != "hwthread" &&
             unit != "node") {
    return Refuse(use, kForms);
  }
  for (; next < parts.size() && status.ok(); ++next) {
    if (absl::string_view modifier = parts[next]; absl::ConsumePrefix(&modifier, "pe=")) {
      status = Count(use, modifier, 8192, use.options.cores_per_rank);
    } else if (modifier != "oversubscribe") {
      return Refuse(use, kForms);
    }
  }
  return status;
}

absl::Status SetBinding(const Use& use) {
  return Choose<v1::Binding>(use,
                             {{"core", v1::BINDING_CORE},
                              {"none", v1::BINDING_NONE},
                              {"hwthread", v1::BINDING_HWTHREAD},
                              {"socket", v1::BINDING_PACKAGE},
                              {"package", v1::BINDING_PACKAGE},
                              {"numa", v1::BINDING_NUMA}},
                             use.options.binding);
}

absl::Status SetLauncher(const Use& use) {
  return Choose<v1::Launch>(
      use, {{"service", v1::LAUNCH_DAEMONS}, {"ssh", v1::LAUNCH_SSH}, {"slurm", v1::LAUNCH_SRUN}},
      use.options.launch);
}

absl::Status Export(const Use& use) {
  if (use.value[0] == '=') return Refuse(use, "NAME or NAME=VALUE");
  const std::string word(use.value);
  if (absl::StrContains(word, '=')) {
    use.program.exported.push_back(word);
  } else if (const char* value = getenv(word.c_str())) {
    use.program.exported.push_back(absl::StrCat(word, "=", value));
  }
  return absl::OkStatus();
}

// The -g forms are for the whole job.
Variables& VariablesOf(const Use& use) {
  return absl::StrContains(use.name, 'g') ? use.options.variables : use.program.variables;
}

absl::Status SetVariable(const Use& use) {
  VariablesOf(use).entries.push_back(absl::StrCat(use.value, "=", use.second_value));
  return absl::OkStatus();
}

absl::Status ListVariables(const Use& use) {
  Variables& variables = VariablesOf(use);
  for (const absl::string_view name : absl::StrSplit(use.value, ',', absl::SkipEmpty())) {
    variables.listed.emplace_back(name);
  }
  return Assign(variables.only_listed, true);
}

absl::Status SetInput(const Use& use) {
  if (use.value == "none") return Assign(use.options.input_rank, std::nullopt);
  uint32_t rank = 0;
  if (!absl::SimpleAtoi(use.value, &rank)) return Refuse(use, "a rank or 'none'");
  return Assign(use.options.input_rank, rank);
}

absl::Status SetTimeout(const Use& use) {
  int32_t seconds = 0;
  if (!absl::SimpleAtoi(use.value, &seconds)) return Refuse(use, "a whole number of seconds");
  return Assign(use.options.timeout_seconds, std::max(seconds, 0));
}

absl::Status SwitchOn(const Use& use, absl::string_view variable) {
  return proto::ApplySetting(variable, use.name, "yes", use.options.settings);
}

absl::Status Set(const Use& use, const char* variable) {
  return proto::ApplySetting(variable, use.name, use.value, use.options.settings);
}

absl::Status Survive(const Use& use, v1::Survival how) {
  use.options.settings.set_survival(how);
  return absl::OkStatus();
}

absl::Status SetFaultTolerance(const Use& use) {
  bool wanted = false;
  const absl::Status status =
      Choose<bool>(use, {{"ulfm", true}, {"mpi", true}, {"no", false}}, wanted);
  return status.ok() ? Survive(use, wanted ? v1::SURVIVAL_GO_ON : v1::SURVIVAL_NONE) : status;
}

absl::Status SetTrace(const Use& use) {
  if (use.value[0] == '-') return Refuse(use, "followed by the name of a file");
  use.options.settings.set_trace(true);
  return Assign(use.options.trace_file, use.value);
}

absl::Status SetProfile(const Use& use) {
  use.options.settings.set_profile(true);
  return absl::OkStatus();
}

absl::Status Ignore(const Use& /*use*/) { return absl::OkStatus(); }

std::string Usage();

// clang-format off
const std::vector<Flag>& Flags() {
  static const std::vector<Flag> flags = {
    {{"-n", "-np"}, "N", "ranks of the program that follows (one for each slot of the hosts, or 1)",
     [](const Use& use) { return Count(use, use.value, proto::kMaxRanks, use.program.ranks); }},
    {{"-N", "-ppn", "--npernode"}, "N", "ranks on each host, in place of its slots",
     [](const Use& use) {
       return Count(use, use.value, proto::kMaxRanks, use.program.ranks_per_node);
     }},
    {{"-H", "--host", "-hosts"}, "HOST[:SLOTS],...", "where to run",
     [](const Use& use) { return AddHostList(use.value, WithOwnHosts(use.program).listed_hosts); }},
    {{"--hostfile", "-f", "-machinefile"}, "FILE", "where to run, a host on each line",
     [](const Use& use) {
       return AddHostFile(std::string(use.value), WithOwnHosts(use.program).host_file);
     }},
    {{"--virtual-nodes"}, "K", "spread the ranks over K daemons on this machine",
     [](const Use& use) {
       return Count(use, use.value, proto::kMaxVirtualNodes, use.options.virtual_nodes);
     }},
    {{"--map-by"}, "slot|node|ppr:N:node|socket|numa[:PE=N]",
     "how ranks are dealt to hosts and cores (slot)", SetMapping},
    {{"--bind-to"}, "core|hwthread|socket|numa|none", "what to bind ranks to, if they fit (an even share of the cores)",
     SetBinding},
    {{"--report-bindings"}, "", "say where each rank is bound",
     [](const Use& use) { return Assign(use.options.report_bindings, true); }},
    {{"-x"}, "NAME[=VALUE]", "set a variable for this program and those after it", Export},
    {{"-env", "-genv"}, "NAME VALUE", "set a variable for this program, or for all", SetVariable},
    {{"-envlist", "-genvlist"}, "NAME,...", "pass on only these of mpiexec's variables",
     ListVariables},
    {{"-envnone", "-genvnone"}, "", "pass on none of them", ListVariables},
    {{"-envall", "-genvall"}, "", "pass on all of them, which is the default",
     [](const Use& use) { return Assign(VariablesOf(use).only_listed, false); }},
    {{"--wdir", "-wd"}, "FOLDER", "where the program that follows runs",
     [](const Use& use) { return Assign(use.program.directory, use.value); }},
    {{"--path"}, "FOLDER:...", "where to look for programs before PATH",
     [](const Use& use) { return Assign(use.program.path, use.value); }},
    {{"--preload"}, "", "make programs load mpid's libraries although their RPATH names MPICH's",
     [](const Use& use) { return Assign(use.options.preload, true); }},
    {{"--app", "-configfile"}, "FILE", "read the programs from there, one with its options a line",
     [](const Use& use) { return Assign(use.options.programs_file, use.value); }},
    {{"--stdin"}, "RANK|none", "who reads standard input (0)", SetInput},
    {{"--tag-output"}, "", "start each line of output with [1,RANK]<stdout>: or <stderr>:",
     [](const Use& use) { return Assign(use.options.output.label, Label::kRankAndStream); }},
    {{"-prepend-rank", "-l"}, "", "start each line of output with [RANK]",
     [](const Use& use) { return Assign(use.options.output.label, Label::kRank); }},
    {{"-outfile-pattern"}, "PATTERN", "write standard output there; %r is the rank, %h its host",
     [](const Use& use) { return Assign(use.options.output.patterns[0], use.value); }},
    {{"-errfile-pattern"}, "PATTERN", "the same for standard error",
     [](const Use& use) { return Assign(use.options.output.patterns[1], use.value); }},
    {{"-usize"}, "N", "MPI_UNIVERSE_SIZE (MPIEXEC_UNIVERSE_SIZE, or the slots)",
     [](const Use& use) { return Count(use, use.value, proto::kMaxRanks, use.options.universe_size); }},
    {{"--timeout"}, "SECONDS", "end the job after that long (MPIEXEC_TIMEOUT, or never)",
     SetTimeout},
    {{"--on-deadlock"}, "report|abort|ignore", "what to do when every rank waits (report)",
     [](const Use& use) { return Set(use, "MPID_ON_DEADLOCK"); }},
    {{"--survive"}, "", "go on when ranks or nodes are lost; calls that need them give errors",
     [](const Use& use) { return Survive(use, v1::SURVIVAL_GO_ON); }},
    {{"--with-ft"}, "ulfm|no", "the same, or not", SetFaultTolerance},
    {{"-disable-auto-cleanup"}, "", "the same, but a rank that exits gives the job its status",
     [](const Use& use) { return Survive(use, v1::SURVIVAL_KEEP_STATUS); }},
    {{"--node-timeout"}, "SECONDS", "a node that is silent for longer is lost (30)",
     [](const Use& use) { return Set(use, "MPID_NODE_TIMEOUT"); }},
    {{"--launcher"}, "service|ssh|slurm", "how to reach other hosts (whichever is there)",
     SetLauncher},
    {{"--interface", "-iface"}, "NAME", "the network interface between hosts",
     [](const Use& use) { return Set(use, "MPID_INTERFACE"); }},
    {{"--report-links"}, "", "say which transports and devices each link between nodes uses",
     [](const Use& use) { return SwitchOn(use, "MPID_REPORT_LINKS"); }},
    {{"--encrypt"}, "", "encrypt and authenticate the messages between nodes",
     [](const Use& use) { return SwitchOn(use, "MPID_ENCRYPT"); }},
    {{"--ports"}, "FIRST-LAST", "the TCP ports that the job may listen on",
     [](const Use& use) { return Set(use, "MPID_PORTS"); }},
    {{"--allow-attach"}, "", "let your debugger attach to the ranks, where Yama is on",
     [](const Use& use) { return SwitchOn(use, "MPID_ALLOW_ATTACH"); }},
    {{"--trace"}, "FILE", "write a timeline of the job there, for Perfetto", SetTrace},
    {{"--profile"}, "", "show the time and bytes of each MPI function at the end", SetProfile},
    {{"--counters"}, "FILE", "write the job's final counters there, as JSON",
     [](const Use& use) { return Assign(use.options.counters_file, use.value); }},
    {{"--oversubscribe", "--allow-run-as-root"}, "", "accepted; neither is needed", Ignore},
    {{"--mca"}, "KEY VALUE", "accepted, with no effect", Ignore},
    {{"--version", "-V"}, "", "show the version",
     [](const Use& use) {
       return Assign(use.options.text_to_show, "mpiexec (mpid) " MPID_VERSION "\n");
     }},
    {{"-h", "--help"}, "", "show this text",
     [](const Use& use) { return Assign(use.options.text_to_show, Usage()); }},
  };
  return flags;
}
// clang-format on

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

absl::string_view WithoutDashes(absl::string_view name) {
  return absl::StripPrefix(absl::StripPrefix(name, "-"), "-");
}

}  // namespace

const Flag* FindFlag(absl::string_view name) {
  for (const Flag& flag : Flags()) {
    for (const absl::string_view spelling : flag.names) {
      if (WithoutDashes(spelling) == WithoutDashes(name)) return &flag;
    }
  }
  return nullptr;
}

}  // namespace mpid::launcher
