// Sets of processes, as they are sent between workers.
#pragma once

#include <algorithm>
#include <vector>

#include "ops/names.h"
#include "proto/v1/faults.pb.h"

namespace mpid::daemon {

using ProcessRuns = google::protobuf::RepeatedPtrField<v1::ProcessRun>;

inline ProcessRuns RunsOf(std::vector<ops::ProcessId> processes) {
  std::sort(processes.begin(), processes.end());
  ProcessRuns runs;
  v1::ProcessRun* run = nullptr;
  for (const ops::ProcessId process : processes) {
    if (run == nullptr || process != ops::ProcessId{run->world(), run->first() + run->count()}) {
      run = runs.Add();
      run->set_world(process.world);
      run->set_first(process.rank);
    }
    run->set_count(run->count() + 1);
  }
  return runs;
}

// In ascending order.
inline std::vector<ops::ProcessId> ProcessesIn(const ProcessRuns& runs) {
  std::vector<ops::ProcessId> processes;
  for (const v1::ProcessRun& run : runs) {
    for (uint32_t i = 0; i < run.count(); ++i) processes.push_back({run.world(), run.first() + i});
  }
  return processes;
}

}  // namespace mpid::daemon
