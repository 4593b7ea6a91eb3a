#include "launcher/mpiexec/input_forwarder.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "proto/v1/worker.pb.h"

namespace mpid::launcher {
namespace {

constexpr uint64_t kWindowBytes = 512 << 10;
constexpr int kBackgroundPauseMilliseconds = 200;

}  // namespace

InputForwarder::InputForwarder(proto::Channel& worker, uint32_t node)
    : worker_(worker),
      node_(node),
      taken_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      quit_(eventfd(0, EFD_CLOEXEC)),
      thread_(&InputForwarder::Run, this) {}

InputForwarder::~InputForwarder() {
  eventfd_write(quit_.get(), 1);
  thread_.join();
}

void InputForwarder::OnTaken(uint64_t bytes) { eventfd_write(taken_.get(), bytes); }

void InputForwarder::Run() {
  // In the background, reading the terminal then fails instead of stopping mpiexec.
  sigset_t terminal_input;
  sigemptyset(&terminal_input);
  sigaddset(&terminal_input, SIGTTIN);
  pthread_sigmask(SIG_BLOCK, &terminal_input, nullptr);

  std::array<pollfd, 3> watched = {{
      {.fd = quit_.get(), .events = POLLIN},
      {.fd = taken_.get(), .events = POLLIN},
      {.fd = STDIN_FILENO, .events = POLLIN},
  }};
  std::array<char, 64 << 10> bytes;
  v1::Order order;
  order.set_node(node_);
  for (uint64_t in_flight = 0;;) {
    watched[2].fd = in_flight < kWindowBytes ? STDIN_FILENO : -1;
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[0].revents != 0) return;
    if (eventfd_t taken = 0; eventfd_read(taken_.get(), &taken) == 0) in_flight -= taken;
    if (watched[2].revents == 0) continue;
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count < 0 && (errno == EAGAIN || (errno == EIO && isatty(STDIN_FILENO)))) {
      poll(watched.data(), 1, kBackgroundPauseMilliseconds);
      continue;
    }
    order.set_input(bytes.data(), std::max<ssize_t>(count, 0));
    if (!worker_.Send(order) || count <= 0) return;
    in_flight += count;
  }
}

}  // namespace mpid::launcher
