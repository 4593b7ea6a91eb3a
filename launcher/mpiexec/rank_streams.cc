#include "launcher/mpiexec/rank_streams.h"

#include <fcntl.h>

#include <cerrno>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "proto/job_spec.h"
#include "shm/unique_fd.h"

namespace mpid::launcher {
namespace {

std::string Fill(const std::string& pattern, absl::string_view rank, absl::string_view host,
                 absl::string_view percent) {
  return absl::StrReplaceAll(pattern, {{"%r", rank}, {"%h", host}, {"%%", percent}});
}

absl::StatusOr<std::vector<std::string>> CreateFiles(const std::string& pattern,
                                                     const v1::JobSpec& spec) {
  if (absl::StrContains(Fill(pattern, "", "", ""), '%')) {
    return absl::InvalidArgumentError("'" + proto::Printable(pattern) +
                                      "' may hold only %r, %h and %%");
  }
  std::vector<std::string> files(proto::JobSize(spec));
  for (const v1::Node& node : spec.nodes()) {
    for (const uint32_t rank : node.ranks()) {
      const std::string& path = files[rank] = Fill(pattern, absl::StrCat(rank), node.name(), "%");
      if (!shm::UniqueFd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666))) {
        return absl::ErrnoToStatus(errno, "cannot write '" + proto::Printable(path) + "'");
      }
    }
  }
  return files;
}

}  // namespace

absl::StatusOr<RankStreams> RankStreams::Open(const OutputOptions& options,
                                              const v1::JobSpec& spec) {
  RankStreams streams;
  streams.label_ = options.label;
  for (size_t stream = 0; stream < options.patterns.size(); ++stream) {
    if (options.patterns[stream].empty()) continue;
    absl::StatusOr<std::vector<std::string>> files = CreateFiles(options.patterns[stream], spec);
    if (!files.ok()) return files.status();
    streams.file_of_rank_[stream] = *std::move(files);
  }
  return streams;
}

OutputWriter::Target RankStreams::TargetOf(uint32_t world_number, uint32_t rank, int stream) const {
  const bool is_error = stream != STDOUT_FILENO;
  OutputWriter::Target target{.stream = stream};
  if (world_number == 0 && rank < file_of_rank_[is_error].size())
    target.file = file_of_rank_[is_error][rank];
  if (label_ == Label::kRank)
    target.label =
        absl::StrCat("[", world_number == 0 ? "" : absl::StrCat(world_number, "."), rank, "] ");
  if (label_ == Label::kRankAndStream) {
    target.label =
        absl::StrCat("[", world_number + 1, ",", rank, is_error ? "]<stderr>: " : "]<stdout>: ");
  }
  return target;
}

}  // namespace mpid::launcher
