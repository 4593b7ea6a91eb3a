// mpiexec's part in --trace and --profile.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/v1/job.pb.h"

namespace mpid::launcher {

class Profile;
class Timeline;

class Tracing {
 public:
  explicit Tracing(const v1::JobSpec& spec);
  ~Tracing();

  // Without this there is no trace. Call it just before the job starts.
  absl::Status WriteTo(const std::string& path);
  // Takes what came on trace::kStream. `world` is 0 unless that is from one that runs apart.
  void Take(const std::string& data, uint32_t world);
  // Adds what the user is to be told.
  absl::Status Finish(std::vector<std::string>& remarks);

 private:
  const v1::JobSpec& spec_;
  std::unique_ptr<Timeline> timeline_;
  std::unique_ptr<Profile> profile_;
  std::vector<std::string> functions_ = {"unknown"};
};

}  // namespace mpid::launcher
