// A command line is refused in one plain line, or gives a job that every worker accepts. The input
// is the words on one line, and then the file "f", which may be a host file or a list of programs.
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "launcher/mpiexec/options.h"
#include "launcher/mpiexec/placement.h"
#include "proto/job_spec.h"
#include "tests/fuzz.h"

namespace mpid::launcher {
namespace {

// Together with inputs that have no slash, it keeps the parser from the machine's own files.
class EmptyFolder {
 public:
  EmptyFolder() {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
    std::filesystem::current_path(path_);
  }
  ~EmptyFolder() { std::filesystem::remove_all(path_); }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "mpid-fuzz-XXXXXX";
};

// Placing a million ranks takes as long as a thousand other inputs.
bool IsSmall(const ProgramOptions& program) {
  constexpr uint32_t kMost = 100;
  const auto has_few_slots = [](const Hosts& hosts) {
    return std::all_of(hosts.all().begin(), hosts.all().end(),
                       [](const Host& host) { return host.slots <= kMost; });
  };
  return program.ranks <= kMost && program.ranks_per_node <= kMost &&
         has_few_slots(program.listed_hosts) && has_few_slots(program.host_file);
}

absl::Status Plan(const std::vector<std::string>& words) {
  const absl::StatusOr<Options> options = ParseOptions(words);
  if (!options.ok()) return options.status();
  if (!options->text_to_show.empty() ||
      !std::all_of(options->programs.begin(), options->programs.end(), IsSmall)) {
    return absl::OkStatus();
  }
  static const v1::Assignment blank = proto::NewJob().value();
  v1::Assignment job = blank;
  job.mutable_spec()->mutable_settings()->set_instance("fuzz");  // It then asks no service.
  absl::Status placed = PlaceJob(*options, *job.mutable_spec());
  REQUIRE(!placed.ok() || proto::Validate(job).ok());
  return placed;
}

}  // namespace
}  // namespace mpid::launcher

void mpid::FuzzOne(std::string_view input) {
  static const launcher::EmptyFolder folder;
  if (input.find('/') != input.npos) return;
  const std::string line(input.substr(0, input.find('\n')));
  if (line.find('\0') != line.npos) return;  // No argument can hold one.
  std::ofstream("f") << input.substr(line.size());
  const absl::Status status = launcher::Plan(absl::StrSplit(line, ' '));
  REQUIRE(status.ok() || IsPlainLine(status.message()));
}
