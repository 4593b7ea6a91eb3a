// The thread that runs a node's file server, apart from the progress threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "ops/endpoint/node.h"
#include "ops/io/server.h"

namespace mpid::daemon {

class Disk;

class FileService {
 public:
  // `wake_fd` is the eventfd by which `site` summons the server.
  FileService(const ops::Site& site, int wake_fd,
              const std::function<void(const std::string&)>& on_failure);
  FileService(const FileService&) = delete;
  FileService& operator=(const FileService&) = delete;
  ~FileService();

  int32_t Adopt(ops::io::FileDescriptor file) { return server_.Adopt(std::move(file)); }
  const ops::io::Traffic& traffic() const { return server_.traffic(); }
  // Whether it will do anything more before another request comes.
  bool IsBusy() const;

  // Returns once the thread has finished whatever slice it was in.
  void AwaitSlice();
  // The thread keeps away from its endpoint for as long as the lock is held.
  std::unique_lock<std::mutex> Pause() { return std::unique_lock(working_); }

 private:
  void Run();
  bool Work();
  void Sleep();

  ops::Endpoint& endpoint_;
  shm::Doorbell& bell_;
  const int wake_fd_;
  std::unique_ptr<Disk> disk_;
  ops::io::Server server_;
  std::mutex working_;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace mpid::daemon
