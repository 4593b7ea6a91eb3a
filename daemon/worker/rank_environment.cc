#include "daemon/worker/rank_environment.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/attach.h"
#include "proto/job_spec.h"

namespace mpid::daemon {

std::vector<std::string> RankEnvironment(const v1::Assignment& job, uint32_t rank,
                                         const std::string& attach_ticket) {
  std::vector<std::string> entries(job.context().environment().begin(),
                                   job.context().environment().end());
  const auto set = [&entries](const char* name, const absl::AlphaNum& value) {
    const std::string start = absl::StrCat(name, "=");
    std::erase_if(entries,
                  [&](const std::string& entry) { return absl::StartsWith(entry, start); });
    entries.push_back(absl::StrCat(start, value));
  };
  const v1::Node& node = job.spec().nodes(static_cast<int>(job.node()));
  const uint32_t size = proto::JobSize(job.spec());
  set(proto::kAttachVariable, attach_ticket);
  // Scripts that were written for MPICH and Open MPI read these.
  set("PMI_RANK", rank);
  set("PMI_SIZE", size);
  set("MPI_LOCALRANKID", rank - node.first_rank());
  set("MPI_LOCALNRANKS", node.ranks());
  set("OMPI_COMM_WORLD_RANK", rank);
  set("OMPI_COMM_WORLD_SIZE", size);
  set("OMPI_COMM_WORLD_LOCAL_RANK", rank - node.first_rank());
  set("OMPI_COMM_WORLD_LOCAL_SIZE", node.ranks());
  return entries;
}

}  // namespace mpid::daemon
