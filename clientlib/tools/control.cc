#include "clientlib/tools/control.h"

#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "clientlib/tools/recorder.h"
#include "ops/endpoint/link.h"
#include "proto/setting_table.h"

namespace mpid::lib::tools {
namespace {

using proto::Setting;

Category CategoryOf(Setting::Topic topic) {
  switch (topic) {
    case Setting::Topic::kEngine:
      return Category::kEngine;
    case Setting::Topic::kLaunch:
      return Category::kLaunch;
    case Setting::Topic::kFaults:
      return Category::kFaults;
    case Setting::Topic::kTracing:
      return Category::kTracing;
  }
  return Category::kAll;
}

Cvar CvarOf(const Setting& setting) {
  const Setting::Value value = proto::SettingInEnvironment(setting.name);
  Cvar cvar{{setting.name, setting.description, CategoryOf(setting.topic)}};
  if (setting.values.form == Setting::Form::kChoice) {
    const std::vector<std::string_view> choices = setting.Choices();
    cvar.enumeration = AddEnumeration({setting.name, {choices.begin(), choices.end()}});
  } else if (setting.values.form != Setting::Form::kCount) {
    cvar.type = NamedType::kChar;
  }
  cvar.number = static_cast<int>(value.number);
  cvar.text = value.text;
  return cvar;
}

Cvar Limit(const char* name, const char* description, uint64_t bytes) {
  Cvar cvar{{name, description, Category::kMessages, Verbosity::kTunerBasic}, Scope::kConstant};
  cvar.number = static_cast<int>(bytes);
  return cvar;
}

std::vector<Cvar> MakeCvars() {
  std::vector<Cvar> cvars;
  for (const Setting& setting : proto::AllSettings()) cvars.push_back(CvarOf(setting));
  cvars.push_back(Limit("eager_limit_on_node",
                        "the most bytes that are sent within a node before a receive is posted",
                        tuning::kNode.eager));
  cvars.push_back(Limit("eager_limit_between_nodes",
                        "the most bytes that are sent to another node before a receive is posted",
                        tuning::kNetwork.eager));
  Cvar level{{"pcontrol_level", "the last level given to MPI_Pcontrol; writing it is such a call",
              Category::kTracing},
             Scope::kLocal};
  level.read = PcontrolLevel;
  level.write = Pcontrol;
  cvars.push_back(level);
  return cvars;
}

std::map<Id, const Cvar*>& Handles() {
  static auto& handles = *new std::map<Id, const Cvar*>;
  return handles;
}

}  // namespace

const std::vector<Cvar>& Cvars() {
  static const auto& cvars = *new std::vector<Cvar>(MakeCvars());
  return cvars;
}

Id AllocateCvarHandle(int index, int& count) {
  const Cvar& cvar = At(Cvars(), index);
  count = cvar.type == NamedType::kChar ? static_cast<int>(cvar.text.size()) + 1 : 1;
  return Handles().emplace(NewId(), &cvar).first->first;
}

void FreeCvarHandle(Id& handle) {
  Lookup(Handles(), handle);
  Handles().erase(std::exchange(handle, kNoId));
}

void FreeCvarHandles() { Handles().clear(); }

void ReadCvar(Id handle, void* buffer) {
  const Cvar& cvar = *Lookup(Handles(), handle);
  RequireBuffer(buffer);
  if (cvar.type == NamedType::kChar) {
    std::memcpy(buffer, cvar.text.c_str(), cvar.text.size() + 1);
  } else {
    *static_cast<int*>(buffer) = cvar.read != nullptr ? cvar.read() : cvar.number;
  }
}

void WriteCvar(Id handle, const void* buffer) {
  const Cvar& cvar = *Lookup(Handles(), handle);
  RequireBuffer(buffer);
  if (cvar.write == nullptr) Fail(ErrorClass::kToolSetNever, "it is fixed when the job starts");
  cvar.write(*static_cast<const int*>(buffer));
}

}  // namespace mpid::lib::tools
