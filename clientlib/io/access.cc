#include "clientlib/io/access.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "clientlib/comm/health.h"
#include "clientlib/core/error.h"
#include "clientlib/runtime/call_scope.h"
#include "ops/io/storage.h"

namespace mpid::lib {
namespace {

using ops::io::Span;

class FileRequest final : public Request {
 public:
  FileRequest(File& file, const FileAccess& access)
      : Request(&file),
        file_(file),
        view_(file.view()),
        kind_(access.kind),
        memory_(const_cast<void*>(access.buffer)),
        count_(access.count),
        type_(&access.type),
        data_(access.type.BufferAt(access.buffer, access.count)) {
    file.requests().insert(this);
  }
  ~FileRequest() override { file_.requests().erase(this); }

  void Begin(int64_t offset, bool blocking) {
    file_.RequireAccess(kind_.write);
    if (kind_.pointer != Pointer::kShared) file_.RequireSeekable();
    if (data_.bytes != 0 && view_->datarep().Converts(kind_.write)) Stage();
    const uint64_t position = TakePosition(offset);
    const bool shared = kind_.collective && file_.comm().size() > 1;
    // Only a blocking call may wait to hear from the others.
    is_apart_ = shared && blocking && file_.MayGoApart(kind_.write) &&
                file_.Agree(GainsByMerging(position) ? 1 : 0) == 0;
    const bool together = shared && !is_apart_;
    if (data_.bytes == 0 && !together) return;
    if (kind_.write) file_.NoteWrite();
    if (blocking && !together && TryByRank(position)) return;
    AskServers(position, together ? file_.comm().size() : 1);
  }

  void Describe(Status& status) override {
    if (!std::exchange(settled_, true)) Settle();
    if (failure_) FailOn(&file_, failure_->code(), "%s", failure_->what());
    file_.Check(error_, kind_.write ? "write to" : "read from");
    status.bytes = bytes_;
  }

  // It is under way from the start, so it is too late.
  void Cancel() override {}
  bool NeedsOtherCalls() const override { return kind_.collective; }

 private:
  bool PollComplete() override {
    if (!exchange_ || exchange_->IsComplete()) return !abandonment_ || abandonment_->IsComplete();
    if (Troubled() && kind_.collective && !abandonment_ && HealthOf(file_.comm()).IsDisrupted()) {
      AbandonCollectives();
    }
    return false;
  }

  // The servers may be waiting for a party that will never ask.
  void AbandonCollectives() {
    const int error =
        HealthOf(file_.comm()).revoked() ? ops::io::kRevokedError : ops::io::kLostError;
    abandonment_.emplace();
    for (const ServedFile& server : file_.servers()) {
      abandonment_->AddRequest(
          server, {.verb = ops::io::Verb::kAbandon, .amount = static_cast<uint64_t>(error)});
    }
    abandonment_->Post();
  }

  // Puts room for the file's representation in the place of the program's buffer. If that fails the
  // rank takes part with no data, so that the others are not left waiting.
  void Stage() {
    const Datarep& datarep = view_->datarep();
    data_ = {};
    try {
      const int64_t bytes = ops::CheckedProduct(count_, datarep.SizeInFile(*type_));
      staged_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      if (kind_.write) datarep.Encode(memory_, count_, *type_, staged_.get());
      data_ = ops::Buffer::InRank(staged_.get(), bytes);
    } catch (const Error& error) {
      failure_ = error;
    }
  }

  uint64_t TakePosition(int64_t offset) {
    const auto bytes = static_cast<int64_t>(data_.bytes);
    const int64_t etypes = view_->EtypesIn(bytes);
    if (kind_.pointer == Pointer::kIndividual) offset = file_.Position();
    if (kind_.pointer == Pointer::kShared) {
      offset = kind_.collective ? file_.AdvanceSharedInOrder(etypes) : file_.AdvanceShared(etypes);
    }
    const uint64_t position = view_->PositionOf(offset, bytes);
    if (kind_.pointer == Pointer::kIndividual) file_.Advance(etypes);
    return position;
  }

  // Other ranks' bytes may lie between this one's. Or other nodes write to the same stripe, whose
  // lock would pass from one to the next.
  bool GainsByMerging(uint64_t position) const {
    if (data_.bytes == 0) return false;
    return !view_->placement().IsOneRun(position, data_.bytes) ||
           (kind_.write && file_.servers().size() > 1 &&
            std::cmp_less(data_.bytes, file_.hints().striping_unit));
  }

  // A rank that would only wait saves a copy and four wake-ups.
  bool TryByRank(uint64_t position) {
    const ops::io::Placement& placement = view_->placement();
    if (file_.own_fd() < 0 || data_.layout || !placement.IsOneRun(position, data_.bytes)) {
      return false;
    }
    const uint64_t start = placement.OffsetOf(position);
    ops::io::Transfer transfer{
        file_.own_fd(), kind_.write, data_.origin(), start, {{start, data_.bytes}}};
    {
      const CallScope::Released released;
      transfer.Perform();
    }
    error_ = transfer.error;
    bytes_ = static_cast<int64_t>(std::min(transfer.end_of_file - start, data_.bytes));
    Driver().endpoint().by_rank.Count(ops::Work::kFileRequests);
    return true;
  }

  void AskServers(uint64_t position, int parties) {
    const FileHints& hints = file_.hints();
    const ops::io::Placement& placement = view_->placement();
    const ops::io::Tiling tiling = hints.TilingFor(parties);
    const Buffering buffering = kind_.write ? hints.writes : hints.reads;
    std::span<const ServedFile> servers = file_.servers();
    size_t own = file_.own_server();
    if (parties == 1) {
      servers = servers.subspan(std::exchange(own, 0), 1);
    } else if (buffering != Buffering::kDisable) {
      servers = servers.first(std::min<size_t>(servers.size(), hints.nodes));
    }

    Exchange& exchange = exchange_.emplace();
    std::vector<std::vector<Span>> spans(servers.size());
    for (Span& span : placement.Cut(position, data_.bytes, tiling)) {
      // A whole domain has nothing to be merged with, so it need not cross the network.
      const bool stays =
          buffering == Buffering::kDisable || (buffering == Buffering::kAutomatic &&
                                               own < servers.size() && span.bytes == tiling.domain);
      const size_t server = stays ? own : span.window / tiling.domain % servers.size();
      exchange.AddData(servers[server], kind_.write, data_, position, span);
      spans[server].push_back(span);
    }
    const ops::io::Request request{
        .verb = kind_.write ? ops::io::Verb::kWrite : ops::io::Verb::kRead,
        .atomic = file_.atomic(),
        .parties = static_cast<uint32_t>(parties),
        .depth = hints.WindowsAtOnce(tiling),
        .serial = parties > 1 ? file_.NextCollective() : 0,
        .displacement = placement.displacement};
    for (size_t server = 0; server < servers.size(); ++server) {
      exchange.AddRequest(servers[server], request, spans[server], placement.layout);
    }
    exchange.Post();
  }

  void Settle() {
    if (exchange_) {
      error_ = exchange_->reply().error;
      bytes_ = static_cast<int64_t>(exchange_->bytes_moved());
      Driver().endpoint().by_worker.Count(ops::Work::kFileRequests);
    }
    if (is_apart_) error_ = file_.Agree(error_);
    if (!staged_ || failure_ || error_ != 0) return;
    try {
      bytes_ = kind_.write
                   ? count_ * type_->size()
                   : view_->datarep().Decode(staged_.get(), bytes_, memory_, count_, *type_);
    } catch (const Error& error) {
      failure_ = error;
    }
  }

  File& file_;  // Kept alive as the source of errors.
  const std::shared_ptr<const View> view_;
  const AccessKind kind_;
  void* const memory_;
  const int64_t count_;
  const RefPtr<Datatype> type_;
  ops::Buffer data_;  // What moves.
  std::unique_ptr<std::byte[]> staged_;
  std::optional<Exchange> exchange_;
  std::optional<Exchange> abandonment_;

  bool is_apart_ = false;  // A collective access whose ranks each move their own data.
  bool settled_ = false;
  int64_t bytes_ = 0;
  int64_t error_ = 0;  // As errno.
  std::optional<Error> failure_;
};

RefPtr<Request> Start(File& file, const FileAccess& access, bool blocking) {
  RefPtr<FileRequest> request = MakeRef<FileRequest>(file, access);
  request->Begin(access.offset, blocking);
  return request;
}

}  // namespace

void AccessFile(File& file, const FileAccess& access, Status& status) {
  Await(*Start(file, access, /*blocking=*/true), status);
}

RefPtr<Request> StartAccess(File& file, const FileAccess& access) {
  return Start(file, access, /*blocking=*/false);
}

void BeginAccess(File& file, const FileAccess& access) {
  if (file.split()) Fail(ErrorClass::kIo, "fh has a split collective access that has not ended");
  file.split() = {access.kind, StartAccess(file, access)};
}

void EndAccess(File& file, AccessKind kind, Status& status) {
  if (!file.split() || file.split()->kind != kind) {
    Fail(ErrorClass::kIo, "no split collective access of this kind has begun on fh");
  }
  Await(*std::exchange(file.split(), std::nullopt)->request, status);
}

}  // namespace mpid::lib
