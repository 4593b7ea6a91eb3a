// Forwards the signals that mpiexec gets to every rank, and ends a job whose time is up.
#pragma once

#include <atomic>
#include <csignal>
#include <thread>

#include "launcher/mpiexec/output_writer.h"
#include "proto/channel.h"
#include "proto/v1/worker.pb.h"

namespace mpid::launcher {

inline constexpr int kStatusOfTimeout = 124;  // As for timeout(1).
v1::Outcome OutcomeOfTimeout(uint32_t seconds);

// Holds back the signals to forward, and SIGPIPE. Call it before the job starts, so that none is
// lost. Those that mpiexec was told to ignore, as by nohup, stay ignored here and in the ranks.
sigset_t BlockSignals();

// A second SIGINT, SIGTERM or SIGQUIT kills the job instead. It has its own thread, since the main
// one may be stuck in writing output.
class SignalForwarder {
 public:
  SignalForwarder(const sigset_t& signals, proto::Channel& worker, const OutputWriter& writer,
                  uint32_t timeout_seconds);
  ~SignalForwarder();

  bool timed_out() const { return timed_out_.load(std::memory_order_relaxed); }

 private:
  void Run();
  void Forward(int signal);

  proto::Channel& worker_;
  const OutputWriter& writer_;
  const uint32_t timeout_seconds_;
  shm::UniqueFd signals_;
  shm::UniqueFd quit_;
  shm::UniqueFd timer_;
  std::atomic<bool> timed_out_ = false;  // Relaxed: it guards no other data.
  std::thread thread_;
};

}  // namespace mpid::launcher
