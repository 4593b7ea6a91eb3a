#include "daemon/io/file_service.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <exception>

#include "daemon/io/disk.h"
#include "shm/wait/patience.h"
#include "trace/activity.h"

namespace mpid::daemon {
namespace {

ops::Endpoint& ClaimEndpoint(const ops::Node& node) {
  ops::Endpoint& endpoint = *node.EndpointOf(node.FileServerOf(node.options.node));
  endpoint.pid.store(getpid(), std::memory_order_relaxed);  // The first record publishes it.
  return endpoint;
}

}  // namespace

FileService::FileService(const ops::Site& site, int wake_fd,
                         const std::function<void(const std::string&)>& on_failure)
    : endpoint_(ClaimEndpoint(site.node())),
      bell_(site.node().bells.get()[endpoint_.mailbox.progress_thread].parked),
      wake_fd_(wake_fd),
      disk_(std::make_unique<Disk>(wake_fd)),
      server_(site, endpoint_, *disk_),
      thread_([this, on_failure] {
        // The disk's threads inherit this, so a write past the size limit is only an error.
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        try {
          Run();
        } catch (const std::exception& failure) {
          on_failure(failure.what());
        }
        disk_->Stop();
      }) {}

FileService::~FileService() {
  stopping_.store(true, std::memory_order_relaxed);  // The eventfd orders it.
  eventfd_write(wake_fd_, 1);
  thread_.join();
}

bool FileService::IsBusy() const {
  return disk_->busy() || !bell_.armed() ||
         endpoint_.mailbox.summoned.load(std::memory_order_relaxed);  // A hint, as the others are.
}

void FileService::AwaitSlice() { const std::lock_guard lock(working_); }

void FileService::Run() {
  shm::Patience patience(shm::Core::kShared);
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (trace::Traced(trace::Activity::kFiles, [this] { return Work(); })) {
      patience.Renew();
    } else if (!patience.Pause()) {
      Sleep();
    }
  }
}

bool FileService::Work() {
  endpoint_.mailbox.AnswerSummons();
  const bool stored = disk_->Progress();
  const std::lock_guard lock(working_);
  return server_.Advance() || stored;
}

void FileService::Sleep() {
  bell_.Arm();
  // Relaxed: the fence in Arm comes before.
  if (!endpoint_.mailbox.summoned.load(std::memory_order_relaxed)) {
    std::array<pollfd, 2> events{{{wake_fd_, POLLIN}, {disk_->fd(), POLLIN}}};
    poll(events.data(), events.size(), -1);
    eventfd_t rings = 0;
    if (events[0].revents != 0) eventfd_read(wake_fd_, &rings);
  }
  bell_.Disarm();
}

}  // namespace mpid::daemon
