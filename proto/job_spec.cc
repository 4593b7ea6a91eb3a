#include "proto/job_spec.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "absl/strings/str_format.h"
#include "os/process.h"
#include "proto/channel.h"
#include "proto/settings.h"

namespace mpid::proto {
namespace {

uint64_t Random() {
  uint64_t bits = 0;
  if (TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0)) != sizeof bits) {
    perror("mpid: getrandom");
    abort();
  }
  return bits;
}

void CaptureContext(v1::JobContext& context) {
  context.set_secret(NewSecret());
  for (std::string& entry : os::Environment()) context.add_environment(std::move(entry));
  if (char directory[PATH_MAX]; getcwd(directory, sizeof directory)) {
    context.set_directory(directory);
  }
  context.set_umask(umask(0));
  umask(context.umask());
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit current{};
    if (getrlimit(resource, &current) != 0) continue;
    v1::Limit& limit = *context.add_limits();
    limit.set_resource(resource);
    limit.set_value(current.rlim_cur);
  }
}

bool PlacesEachRankOnce(const v1::JobSpec& spec) {
  std::vector<bool> placed(JobSize(spec));
  for (const v1::Node& node : spec.nodes()) {
    if (node.ranks().empty() && &node != &spec.nodes(0)) return false;
    if (!std::is_sorted(node.ranks().begin(), node.ranks().end())) return false;
    for (const uint32_t rank : node.ranks()) {
      if (rank >= placed.size() || placed[rank]) return false;
      placed[rank] = true;
    }
  }
  return std::find(placed.begin(), placed.end(), false) == placed.end();
}

}  // namespace

absl::StatusOr<v1::Assignment> NewJob() {
  absl::StatusOr<v1::Settings> settings = SettingsFromEnvironment();
  if (!settings.ok()) return settings.status();
  v1::Assignment job;
  job.set_protocol_version(kProtocolVersion);
  v1::JobSpec& spec = *job.mutable_spec();
  spec.set_id(NewWorldId());
  spec.set_uid(geteuid());
  spec.set_launcher_pid(getpid());
  *spec.mutable_settings() = *std::move(settings);
  CaptureContext(*job.mutable_context());
  return job;
}

uint32_t NewWorldId() { return 1 + Random() % UINT32_MAX; }

absl::Status Validate(const v1::Assignment& assignment) {
  if (assignment.protocol_version() != kProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "the job speaks protocol %d but this installation speaks protocol %d; use one version of "
        "mpid on every node",
        assignment.protocol_version(), kProtocolVersion));
  }
  const v1::JobSpec& spec = assignment.spec();
  bool valid = spec.id() != 0 && assignment.node() < static_cast<uint32_t>(spec.nodes_size());
  uint64_t asked = 0;
  for (const v1::Program& program : spec.programs()) {
    valid = valid && program.arguments_size() > 0;
    asked += program.ranks();
  }
  const int contexts = assignment.context().programs_size();
  valid = valid && (contexts == 0 || contexts == spec.programs_size());
  if (valid && asked > 0 && asked <= kMaxRanks && PlacesEachRankOnce(spec)) return absl::OkStatus();
  return absl::InvalidArgumentError("the job's programs, ranks and nodes do not add up");
}

uint32_t JobSize(const v1::JobSpec& spec) {
  uint32_t size = 0;
  for (const v1::Program& program : spec.programs()) size += program.ranks();
  return size;
}

int ProgramOf(const v1::JobSpec& spec, uint32_t rank) {
  int index = 0;
  while (rank >= spec.programs(index).ranks()) rank -= spec.programs(index++).ranks();
  return index;
}

std::optional<uint32_t> LocalRank(const v1::Node& node, uint32_t rank) {
  const auto found = std::lower_bound(node.ranks().begin(), node.ranks().end(), rank);
  if (found == node.ranks().end() || *found != rank) return std::nullopt;
  return found - node.ranks().begin();
}

std::string JobName(uint32_t id) { return absl::StrFormat("%08x", id); }

std::string NewSecret() { return absl::StrFormat("%016x%016x", Random(), Random()); }

std::string Printable(absl::string_view text) {
  std::string printable;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
    if (byte < 0x20 || byte == 0x7f) {
      absl::StrAppendFormat(&printable, "\\x%02x", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The C1 controls, in UTF-8.
      absl::StrAppendFormat(&printable, "\\u%04x", next);
      ++at;
    } else {
      printable += text[at];
    }
  }
  return printable;
}

}  // namespace mpid::proto
