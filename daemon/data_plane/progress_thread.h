// One of the worker's progress threads: when it works, when it looks for abandoned endpoints, and
// how it sleeps in between.
#pragma once

#include <poll.h>
#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "daemon/net/gateway.h"
#include "ops/endpoint/node.h"
#include "ops/engine/worker_driver.h"

namespace mpid::daemon {

class ProgressThread {
 public:
  struct Duties {
    ops::ThreadBells* bells = nullptr;
    int wake_fd = -1;
    std::vector<ops::Endpoint*> endpoints;
    Gateway* gateway = nullptr;  // If this thread runs it.
    std::function<void(const std::string&)> on_failure;
  };

  ProgressThread(const ops::Site& site, Duties duties);
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  void AskToStop();
  // Returns once the thread has finished whatever slice it was in.
  void AwaitSlice() { const std::lock_guard lock(working_); }
  // The thread stands still for as long as the lock is held. The next two need it.
  std::unique_lock<std::mutex> Pause() { return std::unique_lock(working_); }
  ops::WorkerDriver& driver() { return driver_; }
  void RunAlso(Gateway& gateway) { gateway_ = &gateway; }
  void KeepTo(const cpu_set_t& cpus) {
    pthread_setaffinity_np(thread_.native_handle(), sizeof cpus, &cpus);
  }

 private:
  void Run();
  void UseSlices(bool are_short);
  bool Work();
  // As Work, but it tries for a while if an answer is due from another node.
  bool Listen();
  uint64_t HurriedAt() const;
  void LookAtMarks(uint64_t now);
  void Sleep();
  // Arms `bell`, and adds the gateway's descriptors. False if there is work after all.
  bool PrepareToSleep(shm::Doorbell& bell, bool parks, std::span<pollfd> events);

  const Duties duties_;
  const bool shares_core_;
  const bool may_listen_;  // No rank needs its core but the one that it stands beside.
  Gateway* gateway_;
  const bool takes_ranks_core_;
  bool stands_in_ = false;  // For a rank that may be computing on this core.
  // Whether it stays awake for more work. One that only stands in for computing ranks does not: it
  // shares their cores, and a yield to one of them would leave it deaf for a time slice.
  bool lingers_;
  ops::WorkerDriver driver_;
  std::mutex working_;
  std::atomic<bool> stopping_{false};

  int false_alarms_ = 0;  // Wake-ups by the network since the last work.
  bool has_short_slices_ = false;
  bool has_spilled_ = false;  // The gateway needs the timer to give that memory back.
  bool just_received_ = false;
  bool awaits_answer_ = false;  // The gateway has sent something, and received nothing since.
  uint64_t look_interval_;
  uint64_t next_look_ = 0;
  uint64_t last_mark_seen_ = 0;
  std::thread thread_;
};

}  // namespace mpid::daemon
