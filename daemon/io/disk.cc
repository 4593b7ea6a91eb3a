#include "daemon/io/disk.h"

#include <liburing.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <list>
#include <system_error>
#include <utility>

#include "ops/io/mapped_write.h"

namespace mpid::daemon {

using ops::io::Done;
using ops::io::Run;
using ops::io::Transfer;

class Disk::Ring {
 public:
  // Null if the kernel denies it, or is older than Linux 5.6 and lacks plain reads and writes.
  static std::unique_ptr<Ring> Open() {
    auto ring = std::make_unique<Ring>();
    ring->open_ = io_uring_queue_init(kDepth, &ring->ring_, 0) == 0;
    const bool works = ring->open_ && (ring->ring_.features & IORING_FEAT_RW_CUR_POS) != 0 &&
                       io_uring_enter(ring->fd(), 0, 0, 0, nullptr) == 0;
    return works ? std::move(ring) : nullptr;
  }

  Ring() {
    for (Flight& flight : flights_) grounded_.push_back(&flight);
  }
  ~Ring() {
    if (!open_) return;
    io_uring_cqe* event = nullptr;
    for (size_t left = kDepth - grounded_.size() - io_uring_sq_ready(&ring_);
         left > 0 && io_uring_wait_cqe(&ring_, &event) == 0; --left) {
      io_uring_cqe_seen(&ring_, event);
    }
    io_uring_queue_exit(&ring_);
  }

  int fd() const { return ring_.ring_fd; }

  void Start(Transfer& transfer, Done& done) {
    jobs_.push_back({&transfer, &done});
    Launch();
  }

  // Takes the transfers that end off `unfinished`.
  bool Progress(std::atomic<uint64_t>& unfinished) {
    bool advanced = false;
    for (io_uring_cqe* event = nullptr; io_uring_peek_cqe(&ring_, &event) == 0; advanced = true) {
      Flight& flight = *static_cast<Flight*>(io_uring_cqe_get_data(event));
      flight.job->transfer->Account(flight.run, event->res);
      io_uring_cqe_seen(&ring_, event);
      if (flight.run.bytes > 0) {
        Prepare(flight);
      } else {
        --flight.job->in_flight;
        grounded_.push_back(&flight);
      }
    }
    if (!advanced && io_uring_sq_ready(&ring_) == 0) return false;
    unfinished -= jobs_.remove_if([](const Job& job) {
      if (job.in_flight > 0 || job.HasMore()) return false;
      job.done->store(true, std::memory_order_release);
      return true;
    });
    Launch();
    return true;
  }

 private:
  static constexpr unsigned kDepth = 256;
  // So that a window of many small runs leaves room for others.
  static constexpr unsigned kMostForOneJob = 64;
  static constexpr uint64_t kLargestRequest = uint64_t{1} << 30;

  struct Job {
    bool HasMore() const { return transfer->error == 0 && next_run < transfer->runs.size(); }

    Transfer* transfer;
    Done* done;
    size_t next_run = 0;
    unsigned in_flight = 0;
  };
  struct Flight {
    Job* job = nullptr;
    Run run;
  };

  // There is an entry for each flight, so the queue is never full.
  void Prepare(Flight& flight) {
    const Transfer& transfer = *flight.job->transfer;
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    io_uring_prep_rw(transfer.write ? IORING_OP_WRITE : IORING_OP_READ, entry, transfer.fd,
                     transfer.ImageOf(flight.run.offset),
                     static_cast<unsigned>(std::min(flight.run.bytes, kLargestRequest)),
                     flight.run.offset);
    io_uring_sqe_set_data(entry, &flight);
  }

  void Launch() {
    for (Job& job : jobs_) {
      for (; job.HasMore() && job.in_flight < kMostForOneJob && !grounded_.empty();
           ++job.in_flight) {
        Flight& flight = *grounded_.back();
        grounded_.pop_back();
        flight = {&job, job.transfer->runs[job.next_run++]};
        Prepare(flight);
      }
    }
    // What the kernel has no room for now stays queued, for the next Progress.
    const int result = io_uring_submit(&ring_);
    if (result < 0 && result != -EAGAIN && result != -EBUSY && result != -EINTR) {
      throw std::system_error(-result, std::generic_category(), "cannot submit to io_uring");
    }
  }

  io_uring ring_{};
  bool open_ = false;
  std::list<Job> jobs_;
  std::array<Flight, kDepth> flights_;
  std::vector<Flight*> grounded_;
};

Disk::Disk(int wake_fd) : wake_fd_(wake_fd), ring_(Ring::Open()) {}

Disk::~Disk() { Stop(); }

void Disk::Stop() {
  {
    const std::lock_guard lock(lock_);
    stopping_ = true;
  }
  has_tasks_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  ring_.reset();
}

void Disk::Start(Transfer& transfer, Done& done) {
  const bool maps = ops::io::IsWorthMapping(transfer);
  if (maps || !ring_) {
    return Start(
        [&transfer, maps] {
          if (!maps || !ops::io::TryMappedWrite(transfer)) transfer.Perform();
        },
        done);
  }
  ++unfinished_;
  ring_->Start(transfer, done);
}

void Disk::Start(std::function<void()> task, Done& done) {
  constexpr size_t kMostThreads = 16;
  ++unfinished_;
  std::unique_lock lock(lock_);
  tasks_.push_back({std::move(task), &done});
  const bool all_busy = tasks_.size() > idle_threads_;
  lock.unlock();
  has_tasks_.notify_one();
  if (all_busy && threads_.size() < kMostThreads) threads_.emplace_back([this] { RunTasks(); });
}

void Disk::RunTasks() {
  std::unique_lock lock(lock_);
  for (;;) {
    ++idle_threads_;
    has_tasks_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    --idle_threads_;
    if (stopping_) return;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task.run();
    task.done->store(true, std::memory_order_release);  // Pairs with the server's load.
    eventfd_write(wake_fd_, 1);
    --unfinished_;
    lock.lock();
  }
}

bool Disk::Progress() { return ring_ && ring_->Progress(unfinished_); }

int Disk::fd() const { return ring_ ? ring_->fd() : -1; }

}  // namespace mpid::daemon
