#include "launcher/mpiexec/job_plan.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "launcher/mpiexec/placement.h"
#include "os/process.h"
#include "proto/job_spec.h"
#include "proto/settings.h"

namespace mpid::launcher {
namespace {

constexpr absl::string_view kLibraryPath = "LD_LIBRARY_PATH=";

// The entry that makes programs that were built for another MPI of the same ABI load this one.
std::string WithOwnLibraryFirst(absl::string_view folders) {
  return absl::StrCat(kLibraryPath, os::InstalledPath("lib"), folders.empty() ? "" : ":", folders);
}

// Settings of mpid and UCX act in the workers, so options that set them for all ranks count there.
void AdoptSettings(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    if (!entry.starts_with("MPID_") && !entry.starts_with("UCX_")) continue;
    const size_t equals = entry.find('=');
    setenv(entry.substr(0, equals).c_str(), entry.c_str() + equals + 1, 1);
  }
}

v1::ProgramContext ContextOf(const ProgramOptions& program, const Variables& of_job,
                             const std::string& launchers_folder) {
  v1::ProgramContext context;
  const Variables& filter = program.variables.only_listed ? program.variables : of_job;
  context.set_only_listed(filter.only_listed.value_or(false));
  context.mutable_listed()->Assign(filter.listed.begin(), filter.listed.end());
  const bool has_library_path =
      !context.only_listed() || std::count(filter.listed.begin(), filter.listed.end(),
                                           absl::StripSuffix(kLibraryPath, "=")) > 0;
  context.add_environment(WithOwnLibraryFirst(
      absl::NullSafeStringView(has_library_path ? getenv("LD_LIBRARY_PATH") : nullptr)));
  absl::string_view own_path;
  for (const auto* entries : {&of_job.entries, &program.exported, &program.variables.entries}) {
    for (const std::string& entry : *entries) {
      absl::string_view value = entry;
      if (absl::ConsumePrefix(&value, "PATH=")) own_path = value;
      context.add_environment(absl::ConsumePrefix(&value, kLibraryPath) ? WithOwnLibraryFirst(value)
                                                                        : entry);
    }
  }
  context.set_path(
      absl::StrCat(program.path, program.path.empty() || own_path.empty() ? "" : ":", own_path));
  const bool is_relative = !program.directory.empty() && !program.directory.starts_with('/');
  context.set_directory(is_relative ? absl::StrCat(launchers_folder, "/", program.directory)
                                    : program.directory);
  return context;
}

// Puts `item` first in the list that the variable `name` holds for `program`.
void Prepend(v1::ProgramContext& program, const char* name, absl::string_view item,
             const char* separator) {
  const std::string start = absl::StrCat(name, "=");
  absl::string_view others = absl::NullSafeStringView(getenv(name));
  for (absl::string_view entry : program.environment()) {
    if (absl::ConsumePrefix(&entry, start)) others = entry;
  }
  program.add_environment(absl::StrCat(start, item, others.empty() ? "" : separator, others));
}

// See launcher/prebuilt/preload.c.
void Preload(v1::ProgramContext& program) {
  Prepend(program, "LD_AUDIT", os::InstalledPath("lib/libmpid-preload.so"), ":");
  // With any auditor, glibc sizes thread-local storage before it has seen the program's libraries,
  // too small for such as jemalloc; and the clean-up that it does for valgrind frees the wrong
  // memory.
  Prepend(program, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192", ":");
  Prepend(program, "VALGRIND_OPTS", "--run-libc-freeres=no", " ");
}

}  // namespace

absl::StatusOr<v1::Assignment> PlanJob(const Options& options) {
  AdoptSettings(options.variables.entries);
  AdoptSettings(options.programs[0].exported);
  absl::StatusOr<v1::Assignment> job = proto::NewJob();
  if (!job.ok()) return job;
  v1::JobSpec& spec = *job->mutable_spec();
  proto::MergeSettings(options.settings, *spec.mutable_settings());
  // Who says how ranks are to take cores means them to be bound there.
  const bool places_cores = options.spread != v1::SPREAD_NONE || options.cores_per_rank != 0;
  spec.set_binding(options.binding == v1::BINDING_SHARE && places_cores ? v1::BINDING_CORE
                                                                        : options.binding);
  spec.set_spread(options.spread);
  spec.set_cores_per_rank(options.cores_per_rank);
  if (absl::Status placed = PlaceJob(options, spec); !placed.ok()) return placed;

  v1::JobContext& context = *job->mutable_context();
  for (const ProgramOptions& program : options.programs) {
    v1::ProgramContext& added = *context.add_programs();
    added = ContextOf(program, options.variables, context.directory());
    if (options.preload) Preload(added);
  }
  const uint32_t size = proto::JobSize(spec);
  if (options.input_rank >= size) {
    return absl::InvalidArgumentError(
        absl::StrCat("--stdin names rank ", *options.input_rank, ", but the last is ", size - 1));
  }
  if (options.input_rank) context.set_input_rank(*options.input_rank);
  context.set_report_bindings(options.report_bindings);
  // A person may be waiting for a prompt; and one rank has no other whose lines it could break.
  context.set_show_partial_lines(isatty(STDOUT_FILENO) || size == 1);
  return job;
}

}  // namespace mpid::launcher
