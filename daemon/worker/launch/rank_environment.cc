#include "daemon/worker/launch/rank_environment.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "proto/attach.h"
#include "proto/job_spec.h"
#include "proto/setting_table.h"

namespace mpid::daemon {
namespace {

absl::string_view NameIn(absl::string_view entry) { return entry.substr(0, entry.find('=')); }

void Unset(std::vector<std::string>& entries, absl::string_view name) {
  std::erase_if(entries, [name](const std::string& entry) { return NameIn(entry) == name; });
}

void SetEntry(std::vector<std::string>& entries, std::string entry) {
  Unset(entries, NameIn(entry));
  entries.push_back(std::move(entry));
}

}  // namespace

void SetVariable(std::vector<std::string>& entries, absl::string_view name,
                 absl::string_view value) {
  SetEntry(entries, absl::StrCat(name, "=", value));
}

const v1::ProgramContext& ContextOf(const v1::Assignment& job, uint32_t rank) {
  if (job.context().programs().empty()) return v1::ProgramContext::default_instance();
  return job.context().programs(proto::ProgramOf(job.spec(), rank));
}

std::vector<std::string> RankEnvironment(const v1::Assignment& job, uint32_t rank,
                                         const std::string& attach_ticket) {
  const v1::ProgramContext& program = ContextOf(job, rank);
  std::vector<std::string> entries;
  for (const std::string& entry : job.context().environment()) {
    const absl::string_view name = NameIn(entry);
    // The PMI socket of an srun above mpiexec belongs to another job.
    if (name == proto::kPmiVariable) continue;
    if (!program.only_listed() ||
        std::count(program.listed().begin(), program.listed().end(), name) > 0) {
      entries.push_back(entry);
    }
  }
  for (const std::string& entry : program.environment()) SetEntry(entries, entry);
  // libmpi's control variables are these.
  for (const proto::Setting& setting : proto::AllSettings()) Unset(entries, setting.name);
  for (const std::string& entry : job.spec().settings().variables()) SetEntry(entries, entry);
  const auto set = [&entries](const char* name, const absl::AlphaNum& value) {
    SetVariable(entries, name, value.Piece());
  };
  if (!program.directory().empty()) set("PWD", program.directory());
  const v1::Node& node = job.spec().nodes(static_cast<int>(job.node()));
  const uint32_t size = proto::JobSize(job.spec());
  const uint32_t local_rank = proto::LocalRank(node, rank).value_or(0);
  set(proto::kAttachVariable, attach_ticket);
  // Scripts that were written for MPICH and Open MPI read these.
  set("PMI_RANK", rank);
  set("PMI_SIZE", size);
  set("MPI_LOCALRANKID", local_rank);
  set("MPI_LOCALNRANKS", node.ranks_size());
  set("OMPI_COMM_WORLD_RANK", rank);
  set("OMPI_COMM_WORLD_SIZE", size);
  set("OMPI_COMM_WORLD_LOCAL_RANK", local_rank);
  set("OMPI_COMM_WORLD_LOCAL_SIZE", node.ranks_size());
  return entries;
}

}  // namespace mpid::daemon
