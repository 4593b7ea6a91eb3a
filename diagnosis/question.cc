#include "diagnosis/question.h"

#include <csignal>

#include "absl/strings/str_cat.h"

namespace mpid::diagnosis {
namespace {

constexpr int kMostRanges = 256;

absl::Status Beyond(const char* what, int most) {
  return absl::InvalidArgumentError(absl::StrCat(what, " must be from 0 to ", most));
}

}  // namespace

absl::Status Validate(const v1::Question& question) {
  if (!v1::Topic_IsValid(question.topic())) return Beyond("the topic", v1::Topic_MAX);
  if (question.ranks_size() > kMostRanges) return Beyond("the number of ranges", kMostRanges);
  if (question.limit() > kMostQueueEntries) return Beyond("the limit", kMostQueueEntries);
  if (question.sample_milliseconds() > kMostSampleMilliseconds) {
    return Beyond("the milliseconds of a sample", kMostSampleMilliseconds);
  }
  if (question.signal() < 0 || question.signal() > SIGRTMAX) return Beyond("the signal", SIGRTMAX);
  return absl::OkStatus();
}

std::chrono::milliseconds TimeAllowedFor(const v1::Question& question) {
  if (question.topic() == v1::TOPIC_STACKS) return std::chrono::seconds(6);
  return std::chrono::seconds(1) + std::chrono::milliseconds(question.sample_milliseconds());
}

}  // namespace mpid::diagnosis
