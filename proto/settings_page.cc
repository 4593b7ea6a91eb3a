// Prints docs/settings.md.
#include <cstdio>

#include "proto/setting_table.h"

int main() {
  std::puts(R"(# Settings

<!-- Made from proto/setting_table.h by `bazel run //proto:settings_page >docs/settings.md`. -->

These variables are read from the environment of `mpiexec`, or of a program that runs without it. An
empty one counts as unset. A bad value is named, and nothing starts. `-genv`, or `-x` before the first
program, also sets them, and UCX's. Every rank's environment has the job's values, and so do the
[control variables](tracing.md#control-variables) of the same names.

| Variable | Meaning | Values | Default |
|---|---|---|---|)");
  for (const mpid::proto::Setting& setting : mpid::proto::AllSettings()) {
    std::printf("| `%s` | %s | %s | %s |\n", setting.name, setting.description,
                setting.Expectation().c_str(), setting.default_value);
  }
}
