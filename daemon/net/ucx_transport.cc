// Transport on UCX's active messages. Those may overtake each other, so each batch carries its
// number in the link's sequence. Anybody who can reach a worker's port can send one, so each also
// carries its receiver's secret.
#include <sched.h>
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "daemon/net/transport.h"
#include "os/secrets.h"

namespace mpid::daemon {
namespace {

constexpr unsigned kBatchMessage = 1;

using Secret = std::array<char, 32>;

struct BatchHeader {
  Secret secret;
  uint64_t sequence;
  uint64_t sender;
};

thread_local std::array<char, 256> last_complaint{};

ucs_log_func_rc_t KeepComplaint(const char* /*file*/, unsigned /*line*/, const char* /*function*/,
                                ucs_log_level_t level, const ucs_log_component_config_t* /*config*/,
                                const char* format, va_list arguments) {
  if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
  vsnprintf(last_complaint.data(), last_complaint.size(), format, arguments);
  return UCS_LOG_FUNC_RC_STOP;
}

// UCX would print a line about each peer that vanishes, beside the one message that names the
// cause. Its words go into that message instead, unless the user has asked for its log.
void KeepComplaints() {
  static std::once_flag once;
  if (getenv("UCX_LOG_LEVEL") == nullptr) std::call_once(once, ucs_log_push_handler, KeepComplaint);
}

std::string Explain(ucs_status_t status) {
  const std::string complaint = std::exchange(last_complaint, {}).data();
  return ucs_status_string(status) + (complaint.empty() ? "" : " (" + complaint + ")");
}

void Check(ucs_status_t status, const std::string& what) {
  if (status != UCS_OK) throw std::runtime_error("UCX cannot " + what + ": " + Explain(status));
}

Secret Fold(const std::string& text) {
  Secret secret{};
  for (size_t i = 0; i < text.size(); ++i) {
    secret[i % secret.size()] ^= static_cast<unsigned char>(text[i]);
  }
  return secret;
}

class UcxTransport final : public Transport {
 public:
  explicit UcxTransport(TransportOptions options)
      : options_(std::move(options)), secret_(Fold(options_.secret)) {
    OpenContext();
    OpenWorker();
    KeepComplaints();
  }
  UcxTransport(const UcxTransport&) = delete;
  UcxTransport& operator=(const UcxTransport&) = delete;
  ~UcxTransport() override { CloseLinks(); }

  std::string address() const override {
    ucp_worker_attr_t attributes{
        .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
        .address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY};
    Check(ucp_worker_query(worker_.get(), &attributes), "tell its address");
    std::string bytes(reinterpret_cast<const char*>(attributes.address), attributes.address_length);
    ucp_worker_release_address(worker_.get(), attributes.address);
    return bytes;
  }

  void AddPeer(uint64_t peer, const std::string& address, const std::string& secret) override {
    Link& link = links_[peer];
    link.peer = peer;
    link.address = address;
    link.secret = Fold(secret);
  }

  void OpenEarly(uint64_t peer) override {
    Link& link = links_.at(peer);
    link.awaits_greeting = true;
    Connect(link);
  }

  void DropPeer(uint64_t peer) override {
    // A peer that was only slow may yet greet this worker and then die, which UCX 1.13 survives
    // only if the endpoint is still there.
    if (const auto kept = links_.find(peer); kept != links_.end() && kept->second.awaits_greeting) {
      kept->second.lost = true;
      return;
    }
    const auto link = links_.extract(peer);
    if (!link || link.mapped().endpoint == nullptr) return;
    const ucs_status_ptr_t request = Close(link.mapped());
    if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);  // UCX finishes it by itself.
  }

  void Send(uint64_t peer, Batch& batch) override {
    Link& link = links_.at(peer);
    if (!link.used) [[unlikely]]
      BeginToUse(link);
    if (link.lost) return batch.clear();
    std::unique_ptr<Sending> sending = TakeSpare();
    sending->header = {link.secret, link.next_to_send++, options_.self};
    sending->batch.swap(batch);
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
    // The receiver always has room, since the ranks' own credits bound what is sent.
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    parameters.cb.send = OnSent;
    parameters.user_data = sending.get();
    const ucs_status_ptr_t request =
        ucp_am_send_nbx(link.endpoint, kBatchMessage, &sending->header, sizeof(BatchHeader),
                        sending->batch.data(), sending->batch.size(), &parameters);
    if (UCS_PTR_IS_PTR(request)) {
      std::ignore = sending.release();  // OnSent takes it back.
      return;
    }
    Recycle(std::move(sending));
    if (UCS_PTR_IS_ERR(request)) Lose(link, UCS_PTR_STATUS(request));
  }

  bool Progress() override {
    const bool advanced = ucp_worker_progress(worker_.get()) != 0;
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    return advanced;
  }

  void Drain(Deadline deadline) override {
    const ucp_request_param_t parameters{};
    for (const auto& [peer, link] : links_) {
      if (link.endpoint == nullptr || link.lost) continue;
      Await(ucp_ep_flush_nbx(link.endpoint, &parameters), deadline);
    }
  }

  bool Arm() override {
    const ucs_status_t status = ucp_worker_arm(worker_.get());
    if (status == UCS_ERR_BUSY) return false;
    Check(status, "arm its events");
    return true;
  }
  int fd() const override { return event_fd_; }

 private:
  struct Link {
    uint64_t peer = 0;
    std::string address;
    Secret secret{};
    ucp_ep_h endpoint = nullptr;
    bool awaits_greeting = false;  // It was opened early, and no batch has come since.
    bool used = false;
    bool lost = false;
    std::string cause_of_loss;
    uint64_t next_to_send = 0;
    uint64_t next_to_deliver = 0;
    std::map<uint64_t, Batch> early;
  };
  struct Sending {
    UcxTransport* owner;
    BatchHeader header;
    Batch batch;
  };

  void OpenContext() {
    ucp_config_t* raw = nullptr;
    Check(ucp_config_read(nullptr, nullptr, &raw), "read its settings");
    const std::unique_ptr<ucp_config_t, decltype(&ucp_config_release)> config(raw,
                                                                              ucp_config_release);
    if (!options_.devices.empty()) {
      Check(ucp_config_modify(raw, "NET_DEVICES", options_.devices.c_str()), "select devices");
    }
    // Virtual nodes stand for machines, so they must not find each other's memory.
    if (options_.devices == "lo") Check(ucp_config_modify(raw, "TLS", "tcp"), "select TCP");
    const ucp_params_t parameters{.field_mask = UCP_PARAM_FIELD_FEATURES,
                                  .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
    ucp_context_h context = nullptr;
    Check(ucp_init(&parameters, raw, &context),
          "start on the network devices '" + options_.devices + "'");
    context_.reset(context);
  }

  void OpenWorker() {
    const ucp_worker_params_t parameters{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                         .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_worker_h worker = nullptr;
    Check(ucp_worker_create(context_.get(), &parameters, &worker), "create its worker");
    worker_.reset(worker);
    Check(ucp_worker_get_efd(worker, &event_fd_), "give its event descriptor");
    const ucp_am_handler_param_t handler{
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = kBatchMessage,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = OnMessage,
        .arg = this};
    Check(ucp_worker_set_am_recv_handler(worker, &handler), "set its handler");
  }

  void BeginToUse(Link& link) {
    if (link.endpoint == nullptr && !link.lost) Connect(link);
    link.used = true;
    if (link.lost) options_.on_link_lost(link.peer, link.cause_of_loss);
  }

  void Connect(Link& link) {
    const ucp_ep_params_t parameters{
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = reinterpret_cast<const ucp_address_t*>(link.address.data()),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {OnError, this}};
    const ucs_status_t status = ucp_ep_create(worker_.get(), &parameters, &link.endpoint);
    if (status == UCS_OK) return;
    link.endpoint = nullptr;
    Lose(link, status);
  }

  void Await(ucs_status_ptr_t request, Deadline deadline) {
    if (!UCS_PTR_IS_PTR(request)) return;
    while (ucp_request_check_status(request) == UCS_INPROGRESS &&
           std::chrono::steady_clock::now() < deadline) {
      if (ucp_worker_progress(worker_.get()) == 0) sched_yield();
    }
    ucp_request_free(request);
  }

  // By force: one of the jobs is over, and a peer that has gone would never answer a polite close.
  static ucs_status_ptr_t Close(const Link& link) {
    const ucp_request_param_t parameters{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                         .flags = UCP_EP_CLOSE_FLAG_FORCE};
    return ucp_ep_close_nbx(link.endpoint, &parameters);
  }

  void CloseLinks() {
    closing_ = true;
    const Deadline deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    for (const auto& [peer, link] : links_) {
      if (link.endpoint != nullptr) Await(Close(link), deadline);
    }
  }

  void Lose(Link& link, ucs_status_t status) const {
    if (std::exchange(link.lost, true)) return;
    link.cause_of_loss = Explain(status);
    if (link.used && !closing_) options_.on_link_lost(link.peer, link.cause_of_loss);
  }

  void Receive(const BatchHeader& header, std::span<const std::byte> batch) {
    if (closing_ || !os::IsSameSecret(header.secret, secret_)) return;
    Link& link = links_[header.sender];
    link.awaits_greeting = false;
    if (header.sequence != link.next_to_deliver) {
      link.early.emplace(header.sequence, Batch(batch.begin(), batch.end()));
      return;
    }
    options_.on_batch(header.sender, batch);
    while (auto next = link.early.extract(++link.next_to_deliver)) {
      options_.on_batch(header.sender, next.mapped());
    }
  }

  std::unique_ptr<Sending> TakeSpare() {
    if (spare_.empty()) return std::make_unique<Sending>(Sending{this});
    std::unique_ptr<Sending> sending = std::move(spare_.back());
    spare_.pop_back();
    return sending;
  }
  void Recycle(std::unique_ptr<Sending> sending) {
    constexpr size_t kMostSpare = 32;
    sending->batch.clear();
    if (spare_.size() < kMostSpare) spare_.push_back(std::move(sending));
  }

  static ucs_status_t OnMessage(void* self, const void* header, size_t header_size, void* data,
                                size_t size, const ucp_am_recv_param_t* parameters) {
    auto& transport = *static_cast<UcxTransport*>(self);
    if (header_size != sizeof(BatchHeader) ||
        (parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
      return UCS_OK;
    }
    BatchHeader aligned{};
    std::memcpy(&aligned, header, sizeof aligned);
    try {
      transport.Receive(aligned, {static_cast<const std::byte*>(data), size});
    } catch (...) {
      transport.thrown_ = std::current_exception();  // Not through UCX's C frames.
    }
    return UCS_OK;
  }
  // A failure reaches OnError as well.
  static void OnSent(void* request, ucs_status_t /*status*/, void* user_data) {
    std::unique_ptr<Sending> sending(static_cast<Sending*>(user_data));
    UcxTransport& owner = *sending->owner;
    owner.Recycle(std::move(sending));
    ucp_request_free(request);
  }
  static void OnError(void* self, ucp_ep_h endpoint, ucs_status_t status) {
    auto& transport = *static_cast<UcxTransport*>(self);
    for (auto& [peer, link] : transport.links_) {
      if (link.endpoint == endpoint) transport.Lose(link, status);
    }
  }

  TransportOptions options_;
  Secret secret_;
  std::map<uint64_t, Link> links_;
  std::vector<std::unique_ptr<Sending>> spare_;
  std::exception_ptr thrown_;
  bool closing_ = false;
  int event_fd_ = -1;
  std::unique_ptr<ucp_context, decltype(&ucp_cleanup)> context_{nullptr, ucp_cleanup};
  std::unique_ptr<ucp_worker, decltype(&ucp_worker_destroy)> worker_{nullptr, ucp_worker_destroy};
};

}  // namespace

Transport* MpidOpenTransport(TransportOptions* options) {
  return new UcxTransport(std::move(*options));
}

}  // namespace mpid::daemon
