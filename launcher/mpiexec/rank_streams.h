// Where each rank's output goes, and what its lines start with.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "launcher/mpiexec/output_writer.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

enum class Label { kNone, kRank, kRankAndStream };

struct OutputOptions {
  Label label = Label::kNone;
  // Of file names, for standard output and error. Empty for mpiexec's own.
  std::array<std::string, 2> patterns;
};

class RankStreams {
 public:
  // Creates or empties every file, so that a bad pattern is refused before the job starts.
  static absl::StatusOr<RankStreams> Open(const OutputOptions& options, const v1::JobSpec& spec);

  // `stream` is 1 or 2. The ranks of spawned worlds have no files.
  OutputWriter::Target TargetOf(uint32_t world_number, uint32_t rank, int stream) const;

 private:
  Label label_ = Label::kNone;
  std::array<std::vector<std::string>, 2> file_of_rank_;
};

}  // namespace mpid::launcher
