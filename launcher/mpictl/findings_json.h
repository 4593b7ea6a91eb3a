// Shows what a job's workers have found, to programs. docs/debugging.md lists the keys.
#pragma once

#include <cstdint>
#include <string>

#include "diagnosis/verdict.h"
#include "proto/v1/daemon.pb.h"

namespace mpid::launcher {

// It has what belongs to `topic`. The verdict is for TOPIC_WAITS.
std::string FindingsAsJson(uint32_t job_id, v1::Topic topic, const v1::Findings& findings,
                           diagnosis::Verdict verdict = {});
std::string FinishedAsJson(const v1::FinishedJobList& list);

}  // namespace mpid::launcher
