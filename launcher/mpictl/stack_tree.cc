#include "launcher/mpictl/stack_tree.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "diagnosis/rank_set.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

struct Path {
  diagnosis::RankId rank;
  std::vector<std::string> frames;  // The outermost first.
};

std::string BaseName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool IsMpiCall(const v1::Frame& frame) {
  return frame.function().starts_with("MPI") || frame.function().starts_with("PMPI");
}

bool IsInMpi(const v1::Frame& frame) { return BaseName(frame.module()).starts_with("libmpi"); }

bool IsInSystem(const v1::Frame& frame) {
  const std::string module = BaseName(frame.module());
  return module.starts_with("libc.") || module.starts_with("[vdso") || module.starts_with("ld-");
}

std::string Describe(const v1::Frame& frame, bool full) {
  const std::string& function = frame.function();
  if (!full && IsInMpi(frame)) return function.substr(function.starts_with('P') ? 1 : 0);
  if (function.empty()) return absl::StrFormat("%s+%#x", BaseName(frame.module()), frame.offset());
  if (frame.file().empty()) return absl::StrCat(function, " in ", BaseName(frame.module()));
  return absl::StrCat(function, " at ", BaseName(frame.file()), ":", frame.line());
}

std::vector<std::string> FramesOf(const v1::Stack& stack, bool full) {
  std::vector<std::string> frames;
  bool under_mpi = false;  // It ends where MPI calls the program back.
  for (const v1::Frame& frame : stack.frames()) {
    if (!full && frame.function() == "main") frames.clear();
    under_mpi = IsInMpi(frame) || (under_mpi && IsInSystem(frame));
    if (full || !under_mpi || IsMpiCall(frame)) {
      frames.push_back(proto::Printable(Describe(frame, full)));
    }
  }
  return frames;
}

// `paths` are equal before `depth`.
// NOLINTNEXTLINE(misc-no-recursion): as deep as stacks have branches.
void PrintBranches(std::span<const Path* const> paths, size_t depth, const std::string& indent,
                   std::string& text) {
  std::map<std::string, std::vector<const Path*>> by_frame;
  for (const Path* path : paths) {
    if (depth < path->frames.size()) by_frame[path->frames[depth]].push_back(path);
  }
  std::multimap<diagnosis::RankSet, std::vector<const Path*>> branches;
  for (auto& [frame, branch] : by_frame) {
    diagnosis::RankSet ranks;
    for (const Path* path : branch) ranks.insert(path->rank);
    branches.emplace(std::move(ranks), std::move(branch));
  }
  for (const auto& [ranks, branch] : branches) {
    absl::StrAppend(&text, indent, diagnosis::Phrase(ranks), "\n");
    const std::vector<std::string>& frames = branch[0]->frames;
    size_t next = depth;
    const auto has_next = [&](const Path* path) {
      return next < path->frames.size() && path->frames[next] == frames[next];
    };
    for (; std::all_of(branch.begin(), branch.end(), has_next); ++next) {
      absl::StrAppend(&text, indent, "  ", frames[next], "\n");
    }
    PrintBranches(branch, next, indent + "  ", text);
  }
}

}  // namespace

std::string StacksAsTree(const v1::Findings& findings, bool full) {
  std::vector<Path> paths;
  for (const v1::NodeFindings& node : findings.nodes()) {
    for (const v1::RankFindings& rank : node.ranks()) {
      for (const v1::Stack& stack : rank.stacks()) {
        paths.push_back({diagnosis::RankId::Of(rank.process()), FramesOf(stack, full)});
      }
    }
  }
  std::vector<const Path*> all;
  all.reserve(paths.size());
  for (const Path& path : paths) all.push_back(&path);
  std::string text;
  PrintBranches(all, 0, "", text);
  return text;
}

}  // namespace mpid::launcher
