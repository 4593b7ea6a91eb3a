#include "launcher/tracing/tracing.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "launcher/tracing/profile.h"
#include "launcher/tracing/timeline.h"
#include "proto/job_spec.h"

namespace mpid::launcher {

Tracing::Tracing(const v1::JobSpec& spec)
    : spec_(spec), profile_(spec.settings().profile() ? std::make_unique<Profile>() : nullptr) {}

Tracing::~Tracing() = default;

absl::Status Tracing::WriteTo(const std::string& path) {
  absl::StatusOr<TraceFile> file = TraceFile::Create(path);
  if (!file.ok()) return file.status();
  timeline_ = std::make_unique<Timeline>(*std::move(file), proto::JobSize(spec_));
  return absl::OkStatus();
}

void Tracing::Take(const std::string& data, uint32_t world) {
  v1::TraceBatch batch;
  if (!batch.ParseFromString(data)) return;
  if (world != 0 && batch.has_world()) batch.set_world(world);
  if (functions_.size() == 1) {
    functions_.insert(functions_.end(), batch.functions().begin(), batch.functions().end());
  }
  const std::string owner = absl::StrCat(
      "rank ", batch.world() != 0 ? absl::StrCat(batch.world(), ".") : "", batch.rank());
  if (timeline_) timeline_->Add(batch, owner, functions_);
  if (profile_) profile_->Add(batch, owner, functions_);
}

absl::Status Tracing::Finish(std::vector<std::string>& remarks) {
  if (profile_) remarks.push_back(profile_->Text());
  return timeline_ ? timeline_->Finish(remarks) : absl::OkStatus();
}

}  // namespace mpid::launcher
