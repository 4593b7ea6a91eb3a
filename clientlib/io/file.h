// The object behind an MPI_File. open.cc opens and closes it, and access.h reads and writes it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "clientlib/comm/comm.h"
#include "clientlib/core/views.h"
#include "clientlib/io/exchange.h"
#include "clientlib/io/hints.h"
#include "clientlib/io/view.h"
#include "clientlib/request/request.h"
#include "ops/io/shared_pointer.h"
#include "shm/unique_fd.h"

namespace mpid::lib {

struct AccessMode {
  bool operator==(const AccessMode&) const = default;
  bool reads() const { return !write_only; }
  bool writes() const { return !read_only; }

  bool read_only = false;
  bool write_only = false;
  bool read_write = false;
  bool create = false;
  bool exclusive = false;
  bool delete_on_close = false;
  bool unique_open = false;
  bool append = false;
  bool sequential = false;
};

enum class Whence : uint8_t { kSet, kCurrent, kEnd };
inline constexpr int64_t kDisplacementCurrent = INT64_MIN;

enum class Pointer : uint8_t { kNone, kIndividual, kShared };

struct AccessKind {
  bool operator==(const AccessKind&) const = default;

  bool write;
  Pointer pointer;
  bool collective;
};

class File final : public ErrorSource {
 public:
  static constexpr HandleKind kKind = HandleKind::kFile;

  // A split collective access that has begun.
  struct Split {
    AccessKind kind;
    RefPtr<Request> request;
  };

  static RefPtr<File> Open(Comm& comm, std::string_view name, AccessMode mode, const Info* info);
  // The handle is freed even if flushing or closing fails.
  static void Close(HandleVariable<File> handle);
  static void Delete(std::string_view name);

  // These are collective. An error of the system is thrown on every rank.
  void Sync();
  void SetSize(int64_t size) { ChangeSize(ops::io::Verb::kResize, size); }
  void Preallocate(int64_t size) { ChangeSize(ops::io::Verb::kAllocate, size); }
  void SetInfo(const Info* info) { AdoptHints(info, ErrorClass::kSuccess); }
  void SetAtomicity(bool atomic);
  void SetView(int64_t displacement, Datatype& etype, Datatype& filetype, std::string_view datarep,
               const Info* info);
  void SeekShared(int64_t offset, Whence whence);
  // Moves the shared pointer past all ranks' etypes, and returns where this rank's start.
  int64_t AdvanceSharedInOrder(int64_t etypes);
  // The highest of the ranks' values.
  int64_t Agree(int64_t value) const;

  int64_t Size() const;
  RefPtr<Info> GetInfo() const;
  void Seek(int64_t offset, Whence whence);
  int64_t Position() const;
  int64_t SharedPosition() const;
  // These return where the pointer was.
  int64_t Advance(int64_t etypes) { return std::exchange(position_, position_ + etypes); }
  int64_t AdvanceShared(int64_t etypes) const;

  // Throw unless the mode allows it.
  void RequireAccess(bool write) const;
  void RequireSeekable() const;
  // Throws for an errno other than 0.
  void Check(int64_t error, const char* action) const;

  Comm& comm() const { return *comm_; }
  const AccessMode& mode() const { return mode_; }
  const FileHints& hints() const { return hints_; }
  const std::shared_ptr<const View>& view() const { return view_; }
  bool atomic() const { return atomic_; }

  // Those that may move data now, and the place among them of the one that this rank uses.
  std::span<const ServedFile> servers() const {
    return std::span(servers_).first(centralized() ? 1 : servers_.size());
  }
  size_t own_server() const { return centralized() ? 0 : own_node_; }
  // For the rank to move data itself; -1 if it may not.
  int own_fd() const { return centralized() || !may_help_ ? -1 : fd_.get(); }
  // Whether the ranks of a collective access may each move their own data. The same on all.
  bool MayGoApart(bool write) const {
    return !centralized() && (write ? hints_.writes : hints_.reads) != Buffering::kEnable;
  }

  uint64_t NextCollective() { return ++collectives_; }
  void NoteWrite() { unflushed_ = true; }
  std::unordered_set<Request*>& requests() { return requests_; }
  std::optional<Split>& split() { return split_; }

 private:
  File(RefPtr<Comm> comm, std::string_view name, AccessMode mode);

  // One server orders all accesses, and no two nodes cache a file that changes.
  bool centralized() const { return atomic_ || (on_nfs_ && mode_.writes()); }

  void OpenOnFirstRank(const std::string& path, const Info* info);
  void OpenOnOtherRanks(const std::string& path);
  int64_t CloseHere();

  void RequireSame(int64_t value, const char* name) const;
  // Returns the gravest of the ranks' errors, and adopts the hints only if there is none.
  ErrorClass AdoptHints(const Info* info, ErrorClass error);
  // The first rank asks the first server, and tells the others the answer.
  ops::io::Reply AskTogether(const ops::io::Request& request) const;
  int64_t SharedPositionTogether() const;
  void SetSharedPointer(int64_t offset);
  // Returns how far it had moved since it was set.
  uint64_t MoveSharedPointer(uint64_t etypes) const;
  void AwaitRequests();
  int64_t Flush();
  void ChangeSize(ops::io::Verb verb, int64_t size);

  RefPtr<Comm> comm_;  // Its own.
  std::string name_;
  std::string path_to_delete_;
  AccessMode mode_;
  FileHints hints_;
  RefPtr<Info> site_hints_;  // Null if there are none.
  shm::UniqueFd fd_;
  bool may_help_ = false;
  bool on_nfs_ = false;
  bool atomic_ = false;
  bool unflushed_ = false;

  std::vector<ServedFile> servers_;  // One a node. The first has the shared pointer.
  size_t own_node_ = 0;
  bool leads_node_ = false;

  std::shared_ptr<const View> view_;
  int64_t position_ = 0;
  int64_t shared_start_ = 0;  // Where the shared pointer was last set.
  uint64_t shared_serial_ = 0;
  mutable shm::Ref<ops::io::SharedPointer> shared_pointer_;  // Once known, on its own node.
  uint64_t collectives_ = 0;
  std::unordered_set<Request*> requests_;
  std::optional<Split> split_;
};

// Throws for an errno other than 0, with its own error class and the file's name.
void CheckFileError(const ErrorSource* source, int64_t error, const char* action,
                    std::string_view name);

// Null stands for MPI_FILE_NULL.
void SetFileErrhandler(File* file, Errhandler& handler);
RefPtr<Errhandler> FileErrhandler(const File* file);

}  // namespace mpid::lib
