// Forwards the signals that mpiexec gets to every rank.
#pragma once

#include <csignal>
#include <thread>

#include "launcher/output_writer.h"
#include "proto/channel.h"

namespace mpid::launcher {

// Holds back the signals to forward, and SIGPIPE. Call it before the job starts, so that none is
// lost. Those that mpiexec was told to ignore, as by nohup, stay ignored here and in the ranks.
sigset_t BlockSignals();

// A second SIGINT, SIGTERM or SIGQUIT kills the job instead. It has its own thread, since the main
// one may be stuck in writing output.
class SignalForwarder {
 public:
  SignalForwarder(const sigset_t& signals, proto::Channel& worker, const OutputWriter& writer);
  ~SignalForwarder();

 private:
  void Run();
  void Forward(int signal);

  proto::Channel& worker_;
  const OutputWriter& writer_;
  shm::UniqueFd signals_;
  shm::UniqueFd quit_;
  std::thread thread_;
};

}  // namespace mpid::launcher
