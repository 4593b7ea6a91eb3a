// Ports, and the names that they are published under (MPI 5.0, 11.9).
#pragma once

#include <string>
#include <string_view>

#include "clientlib/comm/comm.h"
#include "clientlib/core/info.h"

namespace mpid::lib {

std::string OpenPort();
void ClosePort(std::string_view port);

// A port that is open for one call.
class TemporaryPort {
 public:
  TemporaryPort() : name_(OpenPort()) {}
  TemporaryPort(const TemporaryPort&) = delete;
  TemporaryPort& operator=(const TemporaryPort&) = delete;
  ~TemporaryPort();

  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

// The process that has it open. Throws MPI_ERR_PORT, with the reason, if this one cannot connect.
ops::ProcessId FindPort(std::string_view port);

// `port` and `info` count at the root only.
RefPtr<Comm> CommAccept(std::string_view port, const Info* info, int root, Comm& comm);
RefPtr<Comm> CommConnect(std::string_view port, const Info* info, int root, Comm& comm);

void PublishName(std::string_view service, std::string_view port);
void UnpublishName(std::string_view service, std::string_view port);
std::string LookupName(std::string_view service);

}  // namespace mpid::lib
