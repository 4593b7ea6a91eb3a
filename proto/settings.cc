#include "proto/settings.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/job_spec.h"

namespace mpid::proto {
namespace {

using Store = void (*)(v1::Settings& to, const Setting::Value& value);
constexpr auto& kRows = setting_table::kRows<Store>;

absl::StatusOr<Setting::Value> Parse(const Setting& setting, absl::string_view name,
                                     absl::string_view text) {
  if (auto value = setting.Parse({text.data(), text.size()})) return *value;
  return absl::InvalidArgumentError(
      absl::StrFormat("%s must be %s, not '%s'", name, setting.Expectation(), Printable(text)));
}

}  // namespace

absl::StatusOr<v1::Settings> SettingsFromEnvironment() {
  v1::Settings settings;
  for (const auto& [setting, store] : kRows) {
    if (const auto usual = setting.Parse(setting.default_value)) store(settings, *usual);
    const char* text = getenv(setting.name);
    if (text == nullptr || *text == '\0') continue;
    const absl::Status status = ApplySetting(setting.name, setting.name, text, settings);
    if (!status.ok()) return status;
  }
  return settings;
}

absl::Status ApplySetting(absl::string_view variable, absl::string_view name,
                          absl::string_view text, v1::Settings& settings) {
  for (const auto& [setting, store] : kRows) {
    if (setting.name != variable) continue;
    const absl::StatusOr<Setting::Value> value = Parse(setting, name, text);
    if (!value.ok()) return value.status();
    store(settings, *value);
    settings.add_variables(absl::StrCat(variable, "=", text));
    return absl::OkStatus();
  }
  return absl::InternalError(absl::StrCat(variable, " is not a setting"));
}

void MergeSettings(const v1::Settings& from, v1::Settings& to) {
  v1::Settings rest = from;
  rest.clear_variables();
  to.MergeFrom(rest);
  // Merging passes over a value that is zero, as the first of several choices is.
  for (const absl::string_view entry : from.variables()) {
    const absl::string_view name = entry.substr(0, entry.find('='));
    ApplySetting(name, name, entry.substr(name.size() + 1), to).IgnoreError();
  }
}

std::string DescribeSettings() {
  std::string text;
  for (const Setting& setting : AllSettings()) {
    absl::StrAppendFormat(&text, "  %s=%s\n      %s (%s)\n", setting.name, setting.default_value,
                          setting.description, setting.Expectation());
  }
  return text;
}

absl::StatusOr<uint32_t> ParseCount(absl::string_view name, absl::string_view text, uint32_t most) {
  const absl::StatusOr<Setting::Value> value =
      Parse({.values = {Setting::Form::kCount, most}}, name, text);
  if (!value.ok()) return value.status();
  return value->number;
}

absl::string_view NameOf(v1::Progress progress) {
  return progress == v1::PROGRESS_DAEMON ? "daemon" : "assisted";
}

}  // namespace mpid::proto
