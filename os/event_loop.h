// Runs callbacks for descriptors and timers, on one thread.
#pragma once

#include <sys/epoll.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "shm/unique_fd.h"

namespace mpid::os {

class EventLoop {
 public:
  using Callback = std::function<void()>;
  using Clock = std::chrono::steady_clock;

  // A callback runs only while its subscription exists. It may drop that itself. Drop one before
  // closing its descriptor.
  struct Subscriber;
  struct Unsubscribe {
    void operator()(Subscriber* subscriber) const;
  };
  using Subscription = std::unique_ptr<Subscriber, Unsubscribe>;

  // This and Watch throw std::system_error when the kernel has no room.
  EventLoop();

  // Calls back for as long as `fd` is ready for `events`, or closed.
  [[nodiscard]] Subscription Watch(int fd, Callback callback, uint32_t events = EPOLLIN);
  [[nodiscard]] Subscription After(std::chrono::milliseconds delay, Callback callback);
  // Calls back once, in order, outside any other callback. Any thread may post.
  void Post(Callback callback);

  // Waits for events and handles one batch of them.
  void RunOnce();

 private:
  Subscription Subscribe(Callback callback);
  void Call(uint64_t id);
  void RunPosted();

  shm::UniqueFd epoll_;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Subscriber*> subscribers_;
  std::multimap<Clock::time_point, uint64_t> timers_;  // Cancelled ones stay until they are due.

  std::mutex posting_;
  std::vector<Callback> posted_;
  shm::UniqueFd doorbell_;
  Subscription doorbell_watch_;
};

using Subscription = EventLoop::Subscription;

}  // namespace mpid::os
