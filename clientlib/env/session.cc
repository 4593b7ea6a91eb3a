#include "clientlib/env/session.h"

#include "clientlib/core/error.h"
#include "clientlib/env/inquiry.h"
#include "clientlib/env/lifetime.h"

namespace mpid::lib {
namespace {

ThreadLevel LevelNamed(std::string_view name) {
  for (const ThreadLevel level : {ThreadLevel::kSingle, ThreadLevel::kFunneled,
                                  ThreadLevel::kSerialized, ThreadLevel::kMultiple}) {
    if (NameOf(level) == name) return level;
  }
  Fail(ErrorClass::kArg, "thread_level is \"%s\", which is not a level's name",
       std::string(name).c_str());
}

}  // namespace

RefPtr<Session> Session::Open(const Info* info, Errhandler* handler) {
  if (handler != nullptr) handler->RequireServes(kKind);
  RefPtr<Session> session = new Session;
  session->set_errhandler(handler);
  if (const auto level = Hint(info, "thread_level")) {
    session->thread_level_ = LevelNamed(*level);
  }
  BeginModel(session->thread_level_);
  return session;
}

void Session::Close() { EndModel(this); }

RefPtr<Info> Session::Hints() const {
  RefPtr<Info> info = MakeRef<Info>();
  info->Set("thread_level", NameOf(thread_level_));
  info->Set(kMemoryKindsKey, kMemoryKinds);
  return info;
}

std::string_view Session::PsetName(int index) {
  if (index < 0 || index >= kPsetCount) {
    Fail(ErrorClass::kArg, "n is %d, but there are %d process sets", index, kPsetCount);
  }
  return index == 0 ? kWorldPset : kSelfPset;
}

RefPtr<Group> Session::PsetGroup(std::string_view name) {
  if (EqualIgnoringCase(name, kWorldPset)) return Group::World(this);
  if (EqualIgnoringCase(name, kSelfPset)) return Group::OnlySelf(this);
  Fail(ErrorClass::kArg, "pset_name is \"%s\", but the sets are mpi://WORLD and mpi://SELF",
       std::string(name).c_str());
}

RefPtr<Info> Session::PsetInfo(std::string_view name) {
  RefPtr<Info> info = MakeRef<Info>();
  info->Set("mpi_size", std::to_string(PsetGroup(name)->size()));
  return info;
}

}  // namespace mpid::lib
