#include "daemon/net/ucx/rma.h"

#include <sys/resource.h>

#include <utility>
#include <vector>

#include "daemon/net/ucx/hooks.h"

namespace mpid::daemon::ucx {
namespace {

class PinnedMemory final : public BlockTransport::Exposure {
 public:
  PinnedMemory(Worker& worker, std::span<std::byte> memory)
      : registration_(worker.Register(memory)) {
    void* packed = nullptr;
    size_t size = 0;
    Check(ucp_rkey_pack(worker.context(), registration_.get(), &packed, &size), "make a key");
    key_.assign(static_cast<std::byte*>(packed), static_cast<std::byte*>(packed) + size);
    ucp_rkey_buffer_release(packed);
  }

  std::span<const std::byte> key() const override { return key_; }

 private:
  Registration registration_;
  std::vector<std::byte> key_;
};

struct Copying {
  ucp_ep_h endpoint;
  bool needs_flush;  // A put ends for UCX when it has left.
  std::function<void(ucs_status_t)> on_end;
  ucp_rkey_h key = nullptr;
};

void OnStepEnded(void* request, ucs_status_t status, void* user_data);

ucp_request_param_t ParametersOfStep(Copying* copying) {
  ucp_request_param_t parameters{};
  parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
  parameters.cb.send = OnStepEnded;
  parameters.user_data = copying;
  return parameters;
}

// NOLINTNEXTLINE(misc-no-recursion): a copy has two steps at most.
void FollowStep(ucs_status_ptr_t request, Copying* copying) {
  if (!UCS_PTR_IS_PTR(request)) OnStepEnded(nullptr, UCS_PTR_STATUS(request), copying);
}

// NOLINTNEXTLINE(misc-no-recursion)
void OnStepEnded(void* request, ucs_status_t status, void* user_data) {
  if (request != nullptr) ucp_request_free(request);
  auto* const copying = static_cast<Copying*>(user_data);
  if (status == UCS_OK && std::exchange(copying->needs_flush, false)) {
    const ucp_request_param_t parameters = ParametersOfStep(copying);
    return FollowStep(ucp_ep_flush_nbx(copying->endpoint, &parameters), copying);
  }
  const std::unique_ptr<Copying> ended(copying);
  if (ended->key != nullptr) ucp_rkey_destroy(ended->key);
  ended->on_end(status);
}

}  // namespace

// Before version 1.16, UCX ignores the registration that a put or get is given, and makes one for
// each. And under a limit on locked memory, a window might leave too little for the cells.
bool SuitsRma() {
  rlimit locked{};
  getrlimit(RLIMIT_MEMLOCK, &locked);
  return !IsOlderThan(1, 16) && locked.rlim_cur == RLIM_INFINITY;
}

std::unique_ptr<BlockTransport::Exposure> Expose(Worker& worker, std::span<std::byte> memory) {
  return std::make_unique<PinnedMemory>(worker, memory);
}

void StartCopy(Worker& worker, ucp_ep_h endpoint, const BlockTransport::Copy& copy,
               std::function<void(ucs_status_t)> on_end) {
  ucp_request_param_t parameters = ParametersOfStep(nullptr);
  if (!copy.near.arena.empty()) worker.UseArena(copy.near.arena, parameters);
  auto* const copying = new Copying{endpoint, !copy.is_get, std::move(on_end)};
  parameters.user_data = copying;  // OnStepEnded deletes it.
  ucp_rkey_h key = nullptr;
  if (const ucs_status_t status = ucp_ep_rkey_unpack(endpoint, copy.key.data(), &key);
      status != UCS_OK) {
    return OnStepEnded(nullptr, status, copying);
  }
  copying->key = key;
  const std::span<std::byte> near = copy.near.bytes;
  FollowStep(
      copy.is_get
          ? ucp_get_nbx(endpoint, near.data(), near.size(), copy.far_address, key, &parameters)
          : ucp_put_nbx(endpoint, near.data(), near.size(), copy.far_address, key, &parameters),
      copying);
}

}  // namespace mpid::daemon::ucx
