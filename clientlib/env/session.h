// The sessions model. All sessions of a process share its one place in the job.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "clientlib/comm/comm.h"
#include "clientlib/core/errhandler.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

inline constexpr std::string_view kWorldPset = "mpi://WORLD";
inline constexpr std::string_view kSelfPset = "mpi://SELF";

class Session final : public ErrorSource {
 public:
  static constexpr HandleKind kKind = HandleKind::kSession;
  static constexpr int kPsetCount = 2;

  // MPI_Session_init.
  static RefPtr<Session> Open(const Info* info, Errhandler* handler);
  void Close();

  RefPtr<Info> Hints() const;
  static std::string_view PsetName(int index);
  RefPtr<Group> PsetGroup(std::string_view name);
  RefPtr<Info> PsetInfo(std::string_view name);

 private:
  Session() = default;

  // The default, because threads may use sessions without knowing of each other.
  ThreadLevel thread_level_ = ThreadLevel::kMultiple;
};

}  // namespace mpid::lib
