// Transport on UCX's active messages. Those may overtake each other, so each carries its number in
// the link's sequence. It also shows its link's token, and may be sealed under its link's key.
//
// A block leaves from where it lies. With RDMA it goes by rendezvous, straight into its receiver's
// room. On TCP that would cost two more messages and save no copy, so there it is eager.
#include "daemon/net/transport.h"

#include <sched.h>
#include <ucp/api/ucp.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "daemon/net/resequencer.h"
#include "daemon/net/ucx/admission.h"
#include "daemon/net/ucx/header.h"
#include "daemon/net/ucx/hooks.h"
#include "daemon/net/ucx/link_key.h"
#include "daemon/net/ucx/rma.h"
#include "daemon/net/ucx/worker.h"
#include "tuning/tuning.h"

namespace mpid::daemon::ucx {
namespace {

using crypto::Cipher;

constexpr unsigned kMessage = 1;

// An address begins with one of these, which says what its owner wants to be sent.
constexpr char kPlain = 'p';
constexpr char kSealed = 's';

class UcxTransport final : public BlockTransport {
 public:
  explicit UcxTransport(TransportOptions options)
      : options_(std::move(options)), keys_(options_.secret), worker_(options_) {
    worker_.Listen(kMessage, OnMessage, this);
  }
  UcxTransport(const UcxTransport&) = delete;
  UcxTransport& operator=(const UcxTransport&) = delete;
  ~UcxTransport() override { CloseLinks(); }

  std::string address() const override {
    return (options_.privacy.encrypts ? kSealed : kPlain) + worker_.address();
  }
  bool lacks_tcp() const override { return worker_.omits_tcp(); }

  void AddPeer(uint64_t peer, const std::string& address, const std::string& secret) override {
    AllowThrowing();
    Link& link = links_[peer];
    link.peer = peer;
    link.address = address.substr(1);
    link.secret = secret;
    link.encrypts = options_.privacy.encrypts || address.at(0) == kSealed;
    keys_.Add(peer, secret);
  }

  void OpenEarly(uint64_t peer) override {
    Link& link = links_.at(peer);
    link.awaits_greeting = true;
    Connect(link);
  }

  void DropPeer(uint64_t peer) override {
    keys_.Remove(peer);
    const auto found = links_.find(peer);
    if (found == links_.end()) return;
    for (auto& [number, parcel] : found->second.arrivals.TakeAll()) {
      if (!parcel.room.empty()) options_.blocks.on_arrival(peer, nullptr, parcel.room);
    }
    // A peer that was only slow may yet greet this worker and then die, which UCX 1.13 survives
    // only if the endpoint is still there.
    found->second.lost = true;
    if (found->second.awaits_greeting) return;
    const auto link = links_.extract(found);
    if (link.mapped().endpoint == nullptr) return;
    const ucs_status_ptr_t request = Close(link.mapped());
    if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);  // UCX finishes it by itself.
  }

  void Send(uint64_t peer, Batch& batch) override {
    Link& link = Use(peer);
    if (link.lost) return batch.clear();
    std::unique_ptr<Sending> sending = TakeSpare();
    sending->batch.swap(batch);
    sending->bytes = sending->batch;
    Post(link, std::move(sending), kBatchHeaderBytes, {});
  }

  void Lend(uint64_t peer, Batch& before, const Label& label, Block block) override {
    Link& link = Use(peer);
    if (link.lost || before.size() > sizeof(Header::batch)) Send(peer, before);
    if (link.lost) return options_.blocks.on_return(block.bytes.data());
    std::unique_ptr<Sending> sending = TakeSpare();
    sending->header.label = label;
    std::ranges::copy(before, sending->header.batch.begin());
    sending->bytes = block.bytes;
    const size_t header_bytes = kBlockHeaderBytes + before.size();
    before.clear();
    Post(link, std::move(sending), header_bytes, block.arena);
  }

  bool HasRoom(uint64_t peer) const override {
    const auto found = links_.find(peer);
    if (found == links_.end()) return true;
    const Link& link = found->second;
    return link.lost || link.in_flight <= (UsesRendezvous(link) ? tuning::kLinkBudget : 0);
  }

  std::unique_ptr<Exposure> Expose(uint64_t peer, std::span<std::byte> memory) override {
    const Link& link = Use(peer);
    // What a NIC does by itself cannot be encrypted.
    return link.has_rdma && !link.encrypts && SuitsRma() ? ucx::Expose(worker_, memory) : nullptr;
  }

  void StartCopy(uint64_t peer, Copy copy) override {
    Link& link = Use(peer);
    if (link.lost) return copy.on_end(false);
    const size_t bytes = copy.is_get ? 0 : copy.near.bytes.size();
    link.in_flight += bytes;
    auto on_end = [this, peer, bytes, tell = std::move(copy.on_end)](ucs_status_t status) {
      NoteLanded(peer, bytes);
      if (status == UCS_OK) copies_.fetch_add(1, std::memory_order_relaxed);
      Guard([&] {
        if (status != UCS_OK && TakesBlocksFrom(peer)) Lose(Use(peer), status);
        tell(status == UCS_OK);
      });
    };
    ucx::StartCopy(worker_, link.endpoint, copy, std::move(on_end));
  }

  void Unregister(const std::byte* arena) override { worker_.Unregister(arena); }

  Counts counts() const override {
    // Relaxed: they are only shown.
    return {rendezvous_.load(std::memory_order_relaxed), copies_.load(std::memory_order_relaxed),
            worker_.registrations()};
  }

  bool Progress() override {
    const Admitting admitting(keys_);
    bool advanced = ucp_worker_progress(worker_.get()) != 0;
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    for (; !offers_.empty() && TryFetch(offers_.front()); advanced = true) offers_.pop_front();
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
  int fd() const override { return worker_.event_fd(); }

 private:
  // A batch, and then a block in its room. Either may be empty.
  struct Parcel {
    std::span<std::byte> room;
    Label label{};
    Batch batch;
  };

  struct Link {
    uint64_t peer = 0;
    std::string address;
    std::string secret;  // The peer's.
    bool encrypts = false;
    std::optional<LinkKey> outward;
    std::optional<LinkKey> inward;
    ucp_ep_h endpoint = nullptr;
    bool awaits_greeting = false;  // It was opened early, and no batch has come since.
    bool used = false;
    bool has_rdma = false;
    bool lost = false;
    std::string cause_of_loss;
    uint64_t next_to_send = 0;
    uint64_t in_flight = 0;  // Bytes that UCX has not finished with.
    Resequencer<Parcel> arrivals;
  };

  struct Sending {
    UcxTransport* owner;
    uint64_t peer;
    Header header;
    std::span<std::byte> bytes;
    Batch batch;  // Empty if the bytes are a block.
  };

  // A block that its sender has announced.
  struct Offer {
    UcxTransport* owner;
    Header header;
    size_t header_bytes;
    void* descriptor;
    size_t size;
    std::span<std::byte> room;
  };

  Link& Use(uint64_t peer) {
    Link& link = links_.at(peer);
    if (link.used) [[likely]] {
      return link;
    }
    if (link.endpoint == nullptr && !link.lost) Connect(link);
    link.used = true;
    if (link.lost) {
      options_.on_link_lost(peer, link.cause_of_loss);
      return link;
    }
    const Means means = Means::Of(link.endpoint);
    link.has_rdma = means.has_rdma;
    if (options_.on_link_used) options_.on_link_used(peer, means.text);
    return link;
  }

  bool UsesRendezvous(const Link& link) const { return link.has_rdma || ucx_chooses_; }

  void Sign(Link& link, Header& header, size_t header_bytes, std::span<std::byte> data) const {
    if (!link.outward)
      link.outward.emplace(link.secret,
                           LinkKey::Name{options_.self, link.peer,
                                         LinkKey::NewSalt(link.encrypts ? Cipher::QuickerMode()
                                                                        : Cipher::Mode::kGcm)});
    header.token = link.outward->token();
    header.salt = link.outward->salt();
    header.sender = options_.self;
    header.sequence = link.next_to_send++;
    header.tag = {};
    // Relaxed: the queue that these records came through has ordered it.
    const std::atomic<uint32_t>* talks = options_.privacy.private_talks;
    if (link.encrypts || (talks != nullptr && talks->load(std::memory_order_relaxed) != 0)) {
      header.Seal(link.outward->cipher(Cipher::Use::kSeal), header_bytes, data);
    }
  }

  void Post(Link& link, std::unique_ptr<Sending> sending, size_t header_bytes,
            std::span<std::byte> arena) {
    sending->peer = link.peer;
    Sign(link, sending->header, header_bytes, sending->bytes);
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS;
    // The receiver always has room, since the ranks' own credits bound what is sent.
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    parameters.cb.send = OnSent;
    parameters.user_data = sending.get();
    const void* data = sending->bytes.data();
    size_t count = sending->bytes.size();
    if (!arena.empty() && UsesRendezvous(link)) {
      worker_.UseArena(arena, parameters);
      parameters.flags = ucx_chooses_ ? 0 : UCP_AM_SEND_FLAG_RNDV;
    } else if (link.has_rdma && count > tuning::kSmallestChunk) {
      parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
      parameters.datatype = worker_.copied_span();
      data = &sending->bytes;
      count = 1;
    }
    const ucs_status_ptr_t request = ucp_am_send_nbx(link.endpoint, kMessage, &sending->header,
                                                     header_bytes, data, count, &parameters);
    if (UCS_PTR_IS_PTR(request)) {
      link.in_flight += sending.release()->bytes.size();  // OnSent takes it back.
      return;
    }
    Recycle(std::move(sending));
    if (UCS_PTR_IS_ERR(request)) Lose(link, UCS_PTR_STATUS(request));
  }

  void NoteLanded(uint64_t peer, uint64_t bytes) {
    const auto link = links_.find(peer);
    if (link != links_.end()) link->second.in_flight -= std::min(link->second.in_flight, bytes);
  }

  void Connect(Link& link) {
    const ucp_ep_params_t parameters{
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = reinterpret_cast<const ucp_address_t*>(link.address.data()),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {OnError, this}};
    const Admitting admitting(keys_);
    const ucs_status_t status = ucp_ep_create(worker_.get(), &parameters, &link.endpoint);
    if (status == UCS_OK) return;
    link.endpoint = nullptr;
    Lose(link, status);
  }

  void Await(ucs_status_ptr_t request, Deadline deadline) {
    if (!UCS_PTR_IS_PTR(request)) return;
    const Admitting admitting(keys_);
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
    if (status == UCS_ERR_UNREACHABLE && lacks_tcp()) {
      link.cause_of_loss += "; if RDMA does not join these hosts, let UCX use TCP with UCX_TLS=all";
    }
    if (link.used && !closing_) options_.on_link_lost(link.peer, link.cause_of_loss);
  }

  // False for a stranger's, which must not disturb the job.
  bool ShowsToken(const Header& header) {
    const auto link = links_.find(header.sender);
    if (link != links_.end() && link->second.inward) {
      return crypto::IsSame(header.token, link->second.inward->token());
    }
    LinkKey key(options_.secret, {header.sender, options_.self, header.salt});
    if (!crypto::IsSame(header.token, key.token())) return false;
    links_[header.sender].inward = std::move(key);
    return true;
  }

  // Leaves the data at `to`, where it may be already.
  void Unseal(Header& header, size_t header_bytes, std::span<const std::byte> data, std::byte* to) {
    Link& link = links_.at(header.sender);
    const bool is_intact = header.is_sealed()
                               ? link.inward && header.Open(link.inward->cipher(Cipher::Use::kOpen),
                                                            header_bytes, data, to)
                               : !options_.privacy.encrypts;
    if (!is_intact || link.arrivals.HasHad(header.sequence)) {
      throw std::runtime_error("a message from another node was changed or repeated on its way");
    }
    if (!header.is_sealed() && to != data.data()) std::memcpy(to, data.data(), data.size());
  }

  void Receive(const Header& header, std::span<std::byte> room, std::span<const std::byte> batch) {
    const auto deliver = [&](std::span<std::byte> block, const Label& label,
                             std::span<const std::byte> frames) {
      if (!frames.empty()) options_.on_batch(header.sender, frames);
      if (!block.empty()) options_.blocks.on_arrival(header.sender, &label, block);
    };
    Link& link = links_[header.sender];
    link.awaits_greeting = false;
    if (!link.arrivals.IsDue(header.sequence)) {
      return link.arrivals.Keep(header.sequence,
                                {room, header.label, Batch(batch.begin(), batch.end())});
    }
    deliver(room, header.label, batch);
    link.arrivals.Advance([&](Parcel& next) { deliver(next.room, next.label, next.batch); });
  }

  // Blocks come only from peers that were added, and one that was dropped has no turn any more.
  bool TakesBlocksFrom(uint64_t peer) const {
    const auto link = links_.find(peer);
    return options_.blocks.find_room && link != links_.end() && !link->second.address.empty() &&
           !link->second.lost;
  }

  ucs_status_t Accept(Header& header, size_t header_bytes, bool is_offer, void* data, size_t size) {
    if (closing_ || !ShowsToken(header)) return UCS_OK;
    const std::span bytes(static_cast<std::byte*>(data), size);
    if (!Header::IsForBlock(header_bytes)) {
      if (is_offer) return UCS_OK;
      // UCX lends its buffer for the length of this call.
      Unseal(header, header_bytes, bytes, bytes.data());
      Receive(header, {}, bytes);
      return UCS_OK;
    }
    if (!TakesBlocksFrom(header.sender)) return UCS_OK;
    if (is_offer) {
      offers_.push_back({this, header, header_bytes, data, size});
      return UCS_INPROGRESS;
    }
    const std::span<std::byte> room = options_.blocks.find_room(size, /*must=*/true).bytes;
    Unseal(header, header_bytes, bytes, room.data());
    Receive(header, room, header.BatchIn(header_bytes));
    return UCS_OK;
  }

  // While others are being fetched it can wait for room, which holds back a crowd of senders.
  bool TryFetch(const Offer& offer) {
    if (!TakesBlocksFrom(offer.header.sender)) {
      ucp_am_data_release(worker_.get(), offer.descriptor);
      return true;
    }
    const Block room = options_.blocks.find_room(offer.size, /*must=*/fetching_ == 0);
    if (room.bytes.empty()) return false;
    auto fetch = std::make_unique<Offer>(offer);
    fetch->room = room.bytes;
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    parameters.cb.recv_am = OnFetched;
    parameters.user_data = fetch.get();
    if (!room.arena.empty()) worker_.UseArena(room.arena, parameters);
    ++fetching_;
    Offer* const started = fetch.release();  // OnFetched takes it back.
    const ucs_status_ptr_t request = ucp_am_recv_data_nbx(
        worker_.get(), offer.descriptor, room.bytes.data(), offer.size, &parameters);
    if (UCS_PTR_IS_ERR(request)) OnFetched(nullptr, UCS_PTR_STATUS(request), 0, started);
    return true;
  }

  void FinishFetch(Offer& fetch, ucs_status_t status) {
    --fetching_;
    const uint64_t peer = fetch.header.sender;
    if (status != UCS_OK && TakesBlocksFrom(peer)) Lose(Use(peer), status);
    if (!TakesBlocksFrom(peer)) return options_.blocks.on_arrival(peer, nullptr, fetch.room);
    rendezvous_.fetch_add(1, std::memory_order_relaxed);
    Unseal(fetch.header, fetch.header_bytes, fetch.room, fetch.room.data());
    Receive(fetch.header, fetch.room, fetch.header.BatchIn(fetch.header_bytes));
  }

  std::unique_ptr<Sending> TakeSpare() {
    if (spare_.empty()) return std::make_unique<Sending>(Sending{this});
    std::unique_ptr<Sending> sending = std::move(spare_.back());
    spare_.pop_back();
    return sending;
  }
  void Recycle(std::unique_ptr<Sending> sending) {
    constexpr size_t kMostSpare = 32;
    if (sending->batch.empty()) options_.blocks.on_return(sending->bytes.data());
    sending->batch.clear();
    if (spare_.size() < kMostSpare) spare_.push_back(std::move(sending));
  }

  // No exception may pass through UCX's C frames.
  template <typename Function>
  void Guard(Function function) {
    try {
      function();
    } catch (...) {
      if (!thrown_) thrown_ = std::current_exception();
    }
  }

  static ucs_status_t OnMessage(void* self, const void* header, size_t header_size, void* data,
                                size_t size, const ucp_am_recv_param_t* parameters) {
    if (header_size < kBatchHeaderBytes || header_size > sizeof(Header)) return UCS_OK;
    auto& transport = *static_cast<UcxTransport*>(self);
    Header aligned{};
    std::memcpy(&aligned, header, header_size);
    const bool is_offer = (parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0;
    ucs_status_t status = UCS_OK;
    transport.Guard([&] { status = transport.Accept(aligned, header_size, is_offer, data, size); });
    return status;
  }

  static void OnFetched(void* request, ucs_status_t status, size_t /*size*/, void* user_data) {
    const std::unique_ptr<Offer> fetch(static_cast<Offer*>(user_data));
    fetch->owner->Guard([&] { fetch->owner->FinishFetch(*fetch, status); });
    if (request != nullptr) ucp_request_free(request);
  }

  // A failure reaches OnError as well.
  static void OnSent(void* request, ucs_status_t /*status*/, void* user_data) {
    std::unique_ptr<Sending> sending(static_cast<Sending*>(user_data));
    UcxTransport& owner = *sending->owner;
    owner.NoteLanded(sending->peer, sending->bytes.size());
    owner.Guard([&] { owner.Recycle(std::move(sending)); });
    ucp_request_free(request);
  }

  static void OnError(void* self, ucp_ep_h endpoint, ucs_status_t status) {
    auto& transport = *static_cast<UcxTransport*>(self);
    for (auto& [peer, link] : transport.links_) {
      if (link.endpoint == endpoint) transport.Lose(link, status);
    }
  }

  TransportOptions options_;
  Keyring keys_;
  std::map<uint64_t, Link> links_;
  std::vector<std::unique_ptr<Sending>> spare_;
  std::deque<Offer> offers_;
  uint64_t fetching_ = 0;
  std::atomic<uint64_t> rendezvous_{0};
  std::atomic<uint64_t> copies_{0};
  // Whoever sets UCX's own threshold wants it to hold.
  const bool ucx_chooses_ = getenv("UCX_RNDV_THRESH") != nullptr;
  std::exception_ptr thrown_;
  bool closing_ = false;
  Worker worker_;
};

}  // namespace
}  // namespace mpid::daemon::ucx

mpid::daemon::BlockTransport* mpid::daemon::MpidOpenTransport(TransportOptions* options) {
  return new ucx::UcxTransport(std::move(*options));
}
