#include "proto/setting_table.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace mpid::proto {
namespace {

// 0 unless it is a whole number up to `most`.
uint32_t NumberIn(std::string_view text, uint32_t most) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  if (text.starts_with('+')) text.remove_prefix(1);
  uint32_t number = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end && number <= most ? number : 0;
}

}  // namespace

std::vector<std::string_view> Setting::Choices() const {
  std::vector<std::string_view> choices;
  for (size_t at = 0; at < values.choices.size(); at += choices.back().size() + 1) {
    choices.push_back(values.choices.substr(at, values.choices.find('|', at) - at));
  }
  return choices;
}

std::string Setting::Expectation() const {
  switch (values.form) {
    case Form::kCount:
      return "a whole number from 1 to " + std::to_string(values.most);
    case Form::kText:
      return "any text";
    case Form::kCommand:
      return "a command";
    case Form::kPorts:
      return "a range of ports such as 50000-50100";
    case Form::kChoice:
      break;
  }
  std::string text;
  const std::vector<std::string_view> choices = Choices();
  for (const std::string_view choice : choices) {
    if (!text.empty()) text += choice == choices.back() ? " or " : ", ";
    text.append("'").append(choice).append("'");
  }
  return text;
}

std::optional<Setting::Value> Setting::Parse(std::string_view text) const {
  Value value{std::string(text)};
  bool valid = true;
  if (values.form == Form::kCount) {
    value.number = NumberIn(text, values.most);
    valid = value.number != 0;
  } else if (values.form == Form::kChoice) {
    const std::vector<std::string_view> choices = Choices();
    value.number = std::find(choices.begin(), choices.end(), text) - choices.begin();
    valid = value.number < choices.size();
  } else if (values.form == Form::kCommand) {
    valid = text.find_first_not_of(' ') != std::string_view::npos;
  } else if (values.form == Form::kPorts) {
    const size_t split = text.find_first_of("-:");
    if (split == std::string_view::npos) return std::nullopt;
    value.number = NumberIn(text.substr(0, split), UINT16_MAX);
    value.last_port = NumberIn(text.substr(split + 1), UINT16_MAX);
    valid = value.number != 0 && value.number <= value.last_port;
  }
  return valid ? std::optional(value) : std::nullopt;
}

std::vector<Setting> AllSettings() {
  std::vector<Setting> settings;
  for (const auto& row : setting_table::kRows<NoStore>) settings.push_back(row.setting);
  return settings;
}

Setting::Value SettingInEnvironment(std::string_view name) {
  for (const auto& [setting, store] : setting_table::kRows<NoStore>) {
    if (setting.name != name) continue;
    const char* given = getenv(setting.name);
    for (const char* text : {given, setting.default_value}) {
      if (text == nullptr || *text == '\0') continue;
      if (const std::optional<Setting::Value> value = setting.Parse(text)) return *value;
    }
  }
  return {};
}

}  // namespace mpid::proto
