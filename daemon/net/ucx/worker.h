// A UCX context with its one worker, and the memory that is registered with it.
#pragma once

#include <ucp/api/ucp.h>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "daemon/net/transport.h"

namespace mpid::daemon::ucx {

// Of the UCX that is loaded, which need not be the one that this was built with.
bool IsOlderThan(unsigned major, unsigned minor);

struct Unmapper {
  void operator()(ucp_mem_h memory) const { ucp_mem_unmap(context, memory); }

  ucp_context_h context = nullptr;
};
using Registration = std::unique_ptr<ucp_mem, Unmapper>;

// It throws std::runtime_error.
class Worker {
 public:
  explicit Worker(const TransportOptions& options);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  ucp_worker_h get() const { return worker_.get(); }
  ucp_context_h context() const { return context_.get(); }
  int event_fd() const { return event_fd_; }
  std::string address() const;
  // Whether it has left TCP out because it has RDMA.
  bool omits_tcp() const { return omits_tcp_; }
  void Listen(unsigned kind_of_message, ucp_am_recv_callback_t handler, void* argument) const;

  Registration Register(std::span<std::byte> memory);
  // Registers an arena at its first use. UCX would do so for every message.
  void UseArena(std::span<std::byte> arena, ucp_request_param_t& parameters);
  void Unregister(const std::byte* arena) { arenas_.erase(arena); }
  // For any thread. Relaxed: it is only shown.
  uint64_t registrations() const { return registrations_.load(std::memory_order_relaxed); }
  // Has UCX copy the bytes at a span into buffers that it has registered. The count is 1.
  ucp_datatype_t copied_span() const { return copied_span_; }

 private:
  // With all of the transports, or all but TCP.
  void Start(const TransportOptions& options, bool with_tcp);
  bool TryWithoutTcp(const TransportOptions& options);

  bool omits_tcp_ = false;
  std::unique_ptr<ucp_context, decltype(&ucp_cleanup)> context_{nullptr, ucp_cleanup};
  std::unique_ptr<ucp_worker, decltype(&ucp_worker_destroy)> worker_{nullptr, ucp_worker_destroy};
  int event_fd_ = -1;
  ucp_datatype_t copied_span_ = 0;
  std::map<const std::byte*, Registration> arenas_;
  std::atomic<uint64_t> registrations_{0};
};

// The transports and devices of an endpoint.
struct Means {
  static Means Of(ucp_ep_h endpoint);

  std::string text;  // As "tcp/eth0, rc_mlx5/mlx5_0:1".
  bool has_rdma = false;
};

}  // namespace mpid::daemon::ucx
