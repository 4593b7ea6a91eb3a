#include "clientlib/io/file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <numeric>

#include "clientlib/coll/plain.h"
#include "clientlib/core/error.h"
#include "clientlib/io/null_file.h"

namespace mpid::lib {
namespace {

using ops::io::Reply;
using ops::io::Verb;

ErrorClass ClassOfErrno(int64_t error) {
  switch (error) {
    case ENOSPC:
      return ErrorClass::kNoSpace;
    case EDQUOT:
      return ErrorClass::kQuota;
    case ENOENT:
      return ErrorClass::kNoSuchFile;
    case EACCES:
    case EPERM:
      return ErrorClass::kAccess;
    case EROFS:
      return ErrorClass::kReadOnly;
    case EEXIST:
      return ErrorClass::kFileExists;
    case EBUSY:
    case ETXTBSY:
      return ErrorClass::kFileInUse;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return ErrorClass::kBadFile;
    case ops::io::kLostError:
      return ErrorClass::kProcFailed;
    case ops::io::kRevokedError:
      return ErrorClass::kRevoked;
    default:
      return ErrorClass::kIo;
  }
}

const char* TextOfErrno(int64_t error) {
  if (error == ops::io::kLostError) return "a process or node that takes part has failed";
  if (error == ops::io::kRevokedError) return "its communicator has been revoked";
  return strerror(static_cast<int>(error));
}

int64_t Moved(int64_t from, int64_t offset) {
  int64_t to = 0;
  if (__builtin_add_overflow(from, offset, &to) || to < 0) {
    Fail(ErrorClass::kArg, "offset is %ld, which from %ld leads outside the view", offset, from);
  }
  return to;
}

}  // namespace

void CheckFileError(const ErrorSource* source, int64_t error, const char* action,
                    std::string_view name) {
  if (error == 0) return;
  // The end of a long name says the most, and the cause must still fit in an error string.
  constexpr size_t kLongest = 300;
  const std::string shown = name.size() <= kLongest
                                ? std::string(name)
                                : "..." + std::string(name.substr(name.size() - kLongest));
  FailOn(const_cast<ErrorSource*>(source), ClassOfErrno(error), "cannot %s '%s': %s", action,
         shown.c_str(), TextOfErrno(error));
}

void SetFileErrhandler(File* file, Errhandler& handler) {
  handler.RequireServes(HandleKind::kFile);
  if (file != nullptr) {
    file->set_errhandler(&handler);
  } else {
    NullFileErrhandler() = &handler;
  }
}

RefPtr<Errhandler> FileErrhandler(const File* file) {
  return file != nullptr ? &file->errhandler() : NullFileErrhandler().get();
}

void File::Check(int64_t error, const char* action) const {
  CheckFileError(this, error, action, name_);
}

void File::RequireAccess(bool write) const {
  if (write && !mode_.writes()) {
    Fail(ErrorClass::kReadOnly, "'%s' was opened with MPI_MODE_RDONLY", name_.c_str());
  }
  if (!write && !mode_.reads()) {
    Fail(ErrorClass::kAccess, "'%s' was opened with MPI_MODE_WRONLY", name_.c_str());
  }
}

void File::RequireSeekable() const {
  if (mode_.sequential) {
    Fail(ErrorClass::kUnsupportedOperation,
         "'%s' was opened with MPI_MODE_SEQUENTIAL; use the shared file pointer", name_.c_str());
  }
}

int64_t File::Agree(int64_t value) const {
  AllreduceInts({&value, 1}, ops::ReduceOp::kMax, *comm_);
  return value;
}

void File::RequireSame(int64_t value, const char* name) const {
  std::array<int64_t, 2> bounds = {value, ~value};
  AllreduceInts(bounds, ops::ReduceOp::kMax, *comm_);
  if (bounds[0] != ~bounds[1]) {
    Fail(ErrorClass::kNotSame, "%s must be the same on all ranks, but ranges from %ld to %ld", name,
         ~bounds[1], bounds[0]);
  }
}

Reply File::AskTogether(const ops::io::Request& request) const {
  Reply reply = comm_->rank() == 0 ? Ask(servers_[0], request) : Reply{};
  BcastBytes(&reply, sizeof reply, 0, *comm_);
  if (request.verb == Verb::kAdvance) Check(reply.error, "use the shared pointer of");
  return reply;
}

void File::AwaitRequests() {
  Driver().WaitUntil([this] {
    return std::all_of(requests_.begin(), requests_.end(),
                       [](Request* request) { return request->IsComplete(); });
  });
}

int64_t File::Flush() {
  AwaitRequests();
  // A rank's data may have gone to any node, so all of them flush.
  if (Agree(unflushed_ ? 1 : 0) == 0) return 0;
  const int64_t error =
      Agree(leads_node_ ? Ask(servers_[own_node_], {.verb = Verb::kFlush}).error : 0);
  unflushed_ = error != 0;
  return error;
}

void File::Sync() { Check(Flush(), "flush"); }

void File::ChangeSize(Verb verb, int64_t size) {
  RequireAccess(/*write=*/true);
  RequireSeekable();
  AwaitRequests();
  RequireSame(size, "size");
  if (size < 0) Fail(ErrorClass::kArg, "size is %ld; it cannot be negative", size);
  unflushed_ = true;
  Check(AskTogether({.verb = verb, .amount = static_cast<uint64_t>(size)}).error,
        verb == Verb::kResize ? "resize" : "allocate room for");
}

int64_t File::Size() const {
  const Reply reply = Ask(servers()[own_server()], {.verb = Verb::kSize});
  Check(reply.error, "find the size of");
  return static_cast<int64_t>(reply.value);
}

ErrorClass File::AdoptHints(const Info* info, ErrorClass error) {
  struct Proposal {
    FileHints hints;
    int64_t error;
  } own{hints_, 0};
  using Numbers = std::array<int64_t, sizeof(Proposal) / sizeof(int64_t)>;
  own.hints.Update(info);
  Numbers numbers = comm_->rank() == 0 ? std::bit_cast<Numbers>(own) : Numbers{};
  numbers.back() = static_cast<int64_t>(error);
  AllreduceInts(numbers, ops::ReduceOp::kMax, *comm_);
  const auto agreed = std::bit_cast<Proposal>(numbers);
  if (agreed.error == 0) hints_ = agreed.hints;
  return static_cast<ErrorClass>(agreed.error);
}

RefPtr<Info> File::GetInfo() const {
  RefPtr<Info> info = site_hints_ ? MakeRef<Info>(site_hints_->entries()) : MakeRef<Info>();
  FileHints used = hints_;
  used.nodes = std::min<int64_t>(used.nodes, std::ssize(servers()));
  used.AddTo(*info);
  if (name_.size() <= Info::kLongestValue) info->Set("filename", name_);
  info->Set(kMemoryKindsKey, kMemoryKinds);
  return info;
}

void File::SetAtomicity(bool atomic) {
  AwaitRequests();
  RequireSame(atomic ? 1 : 0, "flag");
  atomic_ = atomic;
}

void File::SetView(int64_t displacement, Datatype& etype, Datatype& filetype,
                   std::string_view datarep, const Info* info) {
  const bool current = displacement == kDisplacementCurrent;
  const int64_t shared = current ? SharedPositionTogether() : 0;
  std::shared_ptr<const View> view;
  try {
    view = std::make_shared<View>(current ? view_->ByteOffsetOf(shared) : displacement, etype,
                                  filetype, Datarep::Named(datarep), mode_.writes());
  } catch (const Error& error) {
    AdoptHints(info, error.code());
    throw;
  }
  if (const ErrorClass error = AdoptHints(info, ErrorClass::kSuccess);
      error != ErrorClass::kSuccess) {
    Fail(error, "another rank's view of '%s' was refused", name_.c_str());
  }
  view_ = std::move(view);
  position_ = 0;
  SetSharedPointer(0);
}

void File::Seek(int64_t offset, Whence whence) {
  RequireSeekable();
  position_ = Moved(whence == Whence::kSet       ? 0
                    : whence == Whence::kCurrent ? position_
                                                 : view_->OffsetOfEnd(Size()),
                    offset);
}

int64_t File::Position() const {
  RequireSeekable();
  return position_;
}

// All ranks do it, when all have stopped using the old value.
void File::SetSharedPointer(int64_t offset) {
  shared_start_ = offset;
  ++shared_serial_;
}

uint64_t File::MoveSharedPointer(uint64_t etypes) const {
  if (shared_pointer_) return shared_pointer_->Advance(shared_serial_, etypes);
  const Reply reply =
      Ask(servers_[0], {.verb = Verb::kAdvance, .serial = shared_serial_, .amount = etypes});
  Check(reply.error, "use the shared pointer of");
  if (may_help_ && own_node_ == 0) shared_pointer_ = decltype(shared_pointer_)(reply.pointer);
  return reply.value;
}

int64_t File::AdvanceShared(int64_t etypes) const {
  return static_cast<int64_t>(static_cast<uint64_t>(shared_start_) +
                              MoveSharedPointer(static_cast<uint64_t>(etypes)));
}

int64_t File::SharedPosition() const { return AdvanceShared(0); }

int64_t File::SharedPositionTogether() const {
  AwaitAllRanks(*comm_);
  const Reply reply = AskTogether({.verb = Verb::kAdvance, .serial = shared_serial_});
  return static_cast<int64_t>(static_cast<uint64_t>(shared_start_) + reply.value);
}

int64_t File::AdvanceSharedInOrder(int64_t etypes) {
  std::vector<uint64_t> all(comm_->size());
  AllgatherBytes(&etypes, sizeof etypes, all.data(), *comm_);
  const Reply reply = AskTogether({.verb = Verb::kAdvance,
                                   .serial = shared_serial_,
                                   .amount = std::reduce(all.begin(), all.end())});
  return static_cast<int64_t>(std::reduce(all.begin(), all.begin() + comm_->rank(),
                                          static_cast<uint64_t>(shared_start_) + reply.value));
}

void File::SeekShared(int64_t offset, Whence whence) {
  RequireSeekable();
  RequireSame(offset, "offset");
  int64_t from = whence == Whence::kCurrent ? SharedPositionTogether() : 0;
  if (whence == Whence::kEnd) {
    const Reply reply = AskTogether({.verb = Verb::kSize});
    Check(reply.error, "find the size of");
    from = view_->OffsetOfEnd(static_cast<int64_t>(reply.value));
  }
  SetSharedPointer(Moved(from, offset));
}

}  // namespace mpid::lib
