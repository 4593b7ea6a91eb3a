// Shows what a job's workers have found, to people. findings_json.h is for programs.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "diagnosis/rank_set.h"
#include "diagnosis/verdict.h"
#include "proto/v1/daemon.pb.h"

namespace mpid::launcher {

struct FoundRank {
  const v1::NodeFindings* node;
  const v1::RankFindings* rank;
};
std::map<diagnosis::RankId, FoundRank> RanksOf(const v1::Findings& findings);

// One rank's part of a sample. Rates are per second.
struct Activity {
  double share_in_mpi = 0;
  std::map<std::string, double> share_of_call;
  double messages_sent = 0;
  double bytes_sent = 0;
  double messages_received = 0;
  double bytes_received = 0;
};
std::map<diagnosis::RankId, Activity> ActivityOf(const v1::Findings& findings);

std::string WhyAsText(const v1::Findings& findings, diagnosis::Verdict verdict);
std::string WhyAsGraphviz(const v1::Findings& findings);
std::string QueuesAsTable(const v1::Findings& findings);
std::string TrafficAsTable(const v1::Findings& findings);
std::string TopAsTable(const v1::Findings& findings);
std::string FinishedAsTable(const v1::FinishedJobList& list);

}  // namespace mpid::launcher
