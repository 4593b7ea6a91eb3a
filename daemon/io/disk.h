// The worker's storage. Reads and writes go through io_uring, or to plain threads where the kernel
// denies that. Other calls, and writes of many short runs, always go to the threads.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "ops/io/storage.h"

namespace mpid::daemon {

class Disk final : public ops::io::Storage {
 public:
  // The threads write to the eventfd `wake_fd` after each task.
  explicit Disk(int wake_fd);
  ~Disk() override;

  void Start(ops::io::Transfer& transfer, ops::io::Done& done) override;
  void Start(std::function<void()> task, ops::io::Done& done) override;

  // False if nothing happened. Then nothing will until fd() or the eventfd is readable.
  bool Progress();
  // -1 without io_uring.
  int fd() const;

  // For any thread: whether anything that was started has yet to end.
  bool busy() const { return unfinished_.load(std::memory_order_seq_cst) != 0; }

  // Waits for what is under way, and drops the rest.
  void Stop();

 private:
  class Ring;
  struct Task {
    std::function<void()> run;
    ops::io::Done* done;
  };

  void RunTasks();

  const int wake_fd_;
  std::atomic<uint64_t> unfinished_{0};  // Sequentially consistent; it pairs with nothing.
  std::unique_ptr<Ring> ring_;
  std::vector<std::thread> threads_;

  std::mutex lock_;
  std::condition_variable has_tasks_;
  std::deque<Task> tasks_;
  size_t idle_threads_ = 0;
  bool stopping_ = false;
};

}  // namespace mpid::daemon
