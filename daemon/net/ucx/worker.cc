#include "daemon/net/ucx/worker.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "daemon/net/ucx/admission.h"
#include "daemon/net/ucx/hooks.h"

namespace mpid::daemon::ucx {
namespace {

const std::span<std::byte>& SpanAt(void* state) {
  return *static_cast<std::span<std::byte>*>(state);
}

constexpr ucp_generic_dt_ops_t kCopiedSpan{
    .start_pack = [](void* /*context*/, const void* span,
                     size_t /*count*/) { return const_cast<void*>(span); },
    .packed_size = [](void* state) { return SpanAt(state).size(); },
    .pack =
        [](void* state, size_t offset, void* to, size_t room) {
          const size_t bytes = std::min(room, SpanAt(state).size() - offset);
          std::memcpy(to, SpanAt(state).data() + offset, bytes);
          return bytes;
        },
    .finish = [](void* /*state*/) {}};

// Much of what UCX knows, it tells only in text.
template <typename Print>
std::string PrintedBy(Print print) {
  char* printed = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&printed, &size);
  if (stream == nullptr) throw std::bad_alloc();
  print(stream);
  fclose(stream);
  const std::unique_ptr<char, decltype(&free)> owner(printed, free);
  return printed;
}

// It lists them as in "#      resource 2  :  md 1  dev 1  flags -- rc_verbs/mlx5_0:1".
bool HasTransport(ucp_context_h context, std::initializer_list<std::string_view> starts_of_names) {
  std::istringstream words(PrintedBy([context](FILE* to) { ucp_context_print_info(context, to); }));
  for (std::string word; words >> word;) {
    const auto begins_it = [&word](std::string_view start) { return word.starts_with(start); };
    if (word.find('/') != std::string::npos && std::ranges::any_of(starts_of_names, begins_it))
      return true;
  }
  return false;
}

}  // namespace

bool IsOlderThan(unsigned major, unsigned minor) {
  std::pair<unsigned, unsigned> loaded;
  unsigned release = 0;
  ucp_get_version(&loaded.first, &loaded.second, &release);
  return loaded < std::pair(major, minor);
}

void Worker::Start(const TransportOptions& options, bool with_tcp) {
  context_.reset();
  ucp_config_t* raw = nullptr;
  Check(ucp_config_read(nullptr, nullptr, &raw), "read its settings");
  const std::unique_ptr<ucp_config_t, decltype(&ucp_config_release)> config(raw,
                                                                            ucp_config_release);
  if (!options.devices.empty()) {
    Check(ucp_config_modify(raw, "NET_DEVICES", options.devices.c_str()), "select devices");
  }
  // Virtual nodes stand for machines, so they must not find each other's memory.
  if (options.devices == "lo") Check(ucp_config_modify(raw, "TLS", "tcp"), "select TCP");
  if (!with_tcp) Check(ucp_config_modify(raw, "TLS", "^tcp"), "leave out TCP");
  // There a receiver that reads a block registers its room anew each time. If it cannot read, it
  // asks the sender to write, and both keep their registrations.
  if (IsOlderThan(1, 14)) Check(ucp_config_modify(raw, "RC_MAX_GET_ZCOPY", "1"), "select writes");
  // The number of endpoints decides between transports that connect and those that scale.
  const ucp_params_t wanted{
      .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
      .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP,
      .estimated_num_eps = options.expected_peers};
  ucp_context_h context = nullptr;
  Check(ucp_init(&wanted, raw, &context), "start on the network devices '" + options.devices + "'");
  context_.reset(context);
}

bool Worker::TryWithoutTcp(const TransportOptions& options) {
  if (!options.may_omit_tcp || !options.devices.empty() || getenv("UCX_TLS") != nullptr)
    return false;
  // The site's file of settings may have chosen too.
  ucp_config_t* config = nullptr;
  Check(ucp_config_read(nullptr, nullptr, &config), "read its settings");
  const std::string settings =
      PrintedBy([config](FILE* to) { ucp_config_print(config, to, "", UCS_CONFIG_PRINT_CONFIG); });
  ucp_config_release(config);
  if (settings.find("\nUCX_TLS=all\n") == std::string::npos) return false;
  try {
    Start(options, /*with_tcp=*/false);
  } catch (const std::runtime_error&) {
    return false;  // The user's devices are all for TCP.
  }
  return HasTransport(context(), {"rc_", "dc_", "ud_"});
}

Worker::Worker(const TransportOptions& options) {
  InstallHooks(options);
  omits_tcp_ = TryWithoutTcp(options);
  if (!omits_tcp_) Start(options, /*with_tcp=*/true);

  const ucp_worker_params_t parameters{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                       .thread_mode = UCS_THREAD_MODE_SERIALIZED};
  ucp_worker_h worker = nullptr;
  // If that throws from within, the context cannot be cleaned up.
  ucp_context_h context = context_.release();
  const ucs_status_t status = ucp_worker_create(context, &parameters, &worker);
  context_.reset(context);
  Check(status, "create its worker");
  worker_.reset(worker);
  if (HasTransport(context, {"tcp/"}) && !CanAdmit()) {
    throw std::runtime_error(
        "this build of UCX gives no way to keep strangers from its TCP port; use another, or RDMA "
        "alone with UCX_TLS=^tcp");
  }
  Check(ucp_worker_get_efd(worker, &event_fd_), "give its event descriptor");
  Check(ucp_dt_create_generic(&kCopiedSpan, nullptr, &copied_span_), "make a datatype");
}

Worker::~Worker() {
  worker_.reset();
  ucp_dt_destroy(copied_span_);
}

std::string Worker::address() const {
  ucp_worker_attr_t attributes{
      .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
      .address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY};
  Check(ucp_worker_query(get(), &attributes), "tell its address");
  std::string bytes(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
  ucp_worker_release_address(get(), attributes.address);
  return bytes;
}

void Worker::Listen(unsigned kind_of_message, ucp_am_recv_callback_t handler,
                    void* argument) const {
  const ucp_am_handler_param_t parameters{
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                    UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
      .id = kind_of_message,
      .flags = UCP_AM_FLAG_WHOLE_MSG,
      .cb = handler,
      .arg = argument};
  Check(ucp_worker_set_am_recv_handler(get(), &parameters), "set its handler");
}

Registration Worker::Register(std::span<std::byte> memory) {
  const ucp_mem_map_params_t range{
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = memory.data(),
      .length = memory.size()};
  ucp_mem_h handle = nullptr;
  Check(ucp_mem_map(context(), &range, &handle), "register memory");
  registrations_.fetch_add(1, std::memory_order_relaxed);
  return {handle, {context()}};
}

void Worker::UseArena(std::span<std::byte> arena, ucp_request_param_t& parameters) {
  Registration& registration = arenas_[arena.data()];
  if (!registration) registration = Register(arena);
  parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
  parameters.memh = registration.get();
}

// Before version 1.14, UCX tells only in text, as in "#   lane[0]:  1:tcp/eth0.0 md[1] ...".
Means Means::Of(ucp_ep_h endpoint) {
  std::istringstream words(PrintedBy([endpoint](FILE* to) { ucp_ep_print_info(endpoint, to); }));
  std::set<std::string> seen;
  Means means;
  for (std::string word; words >> word;) {
    if (!word.starts_with("lane[") || !(words >> word)) continue;
    const size_t start = word.find(':') + 1;
    const std::string name = word.substr(start, word.rfind('.') - start);
    if (!seen.insert(name).second) continue;
    means.text += (means.text.empty() ? "" : ", ") + name;
    means.has_rdma |= !name.starts_with("tcp/");
  }
  return means;
}

}  // namespace mpid::daemon::ucx
