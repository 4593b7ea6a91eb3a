// Says what a job's ranks wait for: the body of a hang report, and of `mpictl why`.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "diagnosis/rank_set.h"
#include "diagnosis/wait_graph.h"

namespace mpid::diagnosis {

// Ranks of which the same is to be said. The text may have several lines.
struct Fold {
  RankSet ranks;
  std::string text;
};

// In the order of their first ranks.
std::vector<Fold> FoldStates(const WaitGraph& graph);

// The ranks' states, and then the cycles, mismatched collectives and near misses, in indented
// lines. Of each of these it gives at most `most`.
std::string Explain(const WaitGraph& graph, size_t most);

}  // namespace mpid::diagnosis
