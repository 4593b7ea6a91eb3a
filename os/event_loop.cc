#include "os/event_loop.h"

#include <sys/eventfd.h>

#include <array>
#include <system_error>

namespace mpid::os {

struct EventLoop::Subscriber {
  EventLoop& loop;
  uint64_t id;
  Callback callback;
  int fd = -1;
};

void EventLoop::Unsubscribe::operator()(Subscriber* subscriber) const {
  EventLoop& loop = subscriber->loop;
  if (subscriber->fd >= 0) epoll_ctl(loop.epoll_.get(), EPOLL_CTL_DEL, subscriber->fd, nullptr);
  loop.subscribers_.erase(subscriber->id);
  delete subscriber;
}

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), doorbell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  doorbell_watch_ = Watch(doorbell_.get(), [this] { RunPosted(); });
}

Subscription EventLoop::Subscribe(Callback callback) {
  Subscription subscription(new Subscriber{*this, ++last_id_, std::move(callback)});
  subscribers_[subscription->id] = subscription.get();
  return subscription;
}

Subscription EventLoop::Watch(int fd, Callback callback, uint32_t events) {
  Subscription subscription = Subscribe(std::move(callback));
  epoll_event event{.events = events, .data = {.u64 = subscription->id}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot watch a descriptor");
  }
  subscription->fd = fd;
  return subscription;
}

Subscription EventLoop::After(std::chrono::milliseconds delay, Callback callback) {
  Subscription subscription = Subscribe(std::move(callback));
  timers_.emplace(Clock::now() + delay, subscription->id);
  return subscription;
}

void EventLoop::Post(Callback callback) {
  const std::lock_guard lock(posting_);
  posted_.push_back(std::move(callback));
  eventfd_write(doorbell_.get(), 1);
}

void EventLoop::RunOnce() {
  int timeout = -1;
  if (!timers_.empty()) {
    const auto left = timers_.begin()->first - Clock::now();
    timeout = std::max<int>(0, std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout);
  for (int index = 0; index < count; ++index) Call(events[index].data.u64);
  while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
    Call(timers_.extract(timers_.begin()).mapped());
  }
}

void EventLoop::Call(uint64_t id) {
  const auto found = subscribers_.find(id);
  if (found == subscribers_.end()) return;
  // A copy, which outlives the subscription if the callback drops that.
  const Callback callback = found->second->callback;
  callback();
}

void EventLoop::RunPosted() {
  std::vector<Callback> callbacks;
  {
    const std::lock_guard lock(posting_);
    eventfd_t ignored = 0;
    eventfd_read(doorbell_.get(), &ignored);
    callbacks.swap(posted_);
  }
  for (const Callback& callback : callbacks) callback();
}

}  // namespace mpid::os
