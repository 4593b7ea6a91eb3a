// Opening, closing and deleting files. Every rank opens the file, with its own rights and folder,
// and the first on each node passes the descriptor to that node's server.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <unordered_map>

#include "clientlib/coll/plain.h"
#include "clientlib/comm/derive.h"
#include "clientlib/comm/health.h"
#include "clientlib/core/error.h"
#include "clientlib/io/file.h"
#include "clientlib/io/null_file.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

// ROMIO's names for file systems. Any other colon is part of the file's name.
constexpr std::array kMountedSystems = {"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:"};
constexpr std::array kSystemsWithOwnLibrary = {"pvfs2:", "daos:", "testfs:", "ime:", "quobyte:"};

// As in the tables. Empty if it starts with none of them.
std::string_view PrefixOf(std::string_view name) {
  const auto leads = [name](std::string_view prefix) {
    return EqualIgnoringCase(name.substr(0, prefix.size()), prefix);
  };
  for (const char* prefix : kSystemsWithOwnLibrary) {
    if (leads(prefix)) {
      Fail(ErrorClass::kIo, "the file system '%s' is not supported; give a mounted path", prefix);
    }
  }
  const auto* found = std::find_if(kMountedSystems.begin(), kMountedSystems.end(), leads);
  return found != kMountedSystems.end() ? *found : "";
}

std::string_view FileSystemOf(std::string_view name) {
  const std::string_view prefix = PrefixOf(name);
  const char* forced = std::getenv("ROMIO_FSTYPE_FORCE");
  return forced != nullptr ? PrefixOf(forced) : prefix;
}

std::string PathOf(std::string_view name) {
  return std::string(name.substr(PrefixOf(name).size()));
}

std::string Absolute(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> folder(getcwd(nullptr, 0), &std::free);
  return path.starts_with('/') || !folder ? path : folder.get() + ("/" + path);
}

void RequireConsistent(const AccessMode& mode) {
  if (int{mode.read_only} + int{mode.write_only} + int{mode.read_write} != 1) {
    Fail(ErrorClass::kAmode,
         "amode must have exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR");
  }
  if (mode.read_only && (mode.create || mode.exclusive)) {
    Fail(ErrorClass::kAmode, "amode has MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL");
  }
  if (mode.read_write && mode.sequential) {
    Fail(ErrorClass::kAmode, "amode has MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL");
  }
}

int FlagsOf(const AccessMode& mode) {
  return O_CLOEXEC | O_NOCTTY | (mode.read_only ? O_RDONLY : mode.write_only ? O_WRONLY : O_RDWR);
}

// Past a limit on the size of files, a write of the rank's own would kill it.
bool MayHelp() {
  rlimit limit{};
  return !DaemonProgress() && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
         limit.rlim_cur == RLIM_INFINITY;
}

}  // namespace

File::File(RefPtr<Comm> comm, std::string_view name, AccessMode mode)
    : comm_(std::move(comm)), name_(name), mode_(mode) {
  set_errhandler(NullFileErrhandler());
  comm_->set_name("file " + name_);  // For reports of who waits for whom.
  Datatype& byte = *Datatype::Named(NamedType::kByte);
  view_ = std::make_shared<View>(0, byte, byte, Datarep::Named("native"), mode.writes());
}

RefPtr<File> File::Open(Comm& comm, std::string_view name, AccessMode mode, const Info* info) {
  if (comm.is_inter()) Fail(ErrorClass::kComm, "comm is an intercommunicator");
  RequireConsistent(mode);
  const std::string path = PathOf(name);
  // Until it calls, a rank may still make, fill, rename or remove the file.
  AwaitAllRanks(comm, ops::coll::Kind::kFileOpen);
  RefPtr<File> file =
      new File(ChildOf(comm, comm.NextChild().context(), &comm.group()), name, mode);
  HealthOf(*file->comm_).RevokeWith(comm);
  try {
    file->OpenOnFirstRank(path, info);
    file->OpenOnOtherRanks(path);
  } catch (const Error& error) {
    // After an interruption other ranks may have the file open, and use this node's server.
    if (!IsInterruption(error)) file->CloseHere();
    file->comm_->Close();
    throw;
  }
  if (mode.delete_on_close) file->path_to_delete_ = Absolute(path);
  file->may_help_ = MayHelp();
  return file;
}

void File::OpenOnFirstRank(const std::string& path, const Info* info) {
  struct {
    int64_t error = 0;
    int64_t size = 0;
    FileHints hints;
    bool on_nfs = false;
    uint64_t site_hints_bytes = 0;
  } found;
  const bool named_nfs = FileSystemOf(name_) == "nfs:";
  std::string site_hints;
  if (comm_->rank() == 0) {
    const int creation = !mode_.create ? 0 : mode_.exclusive ? O_CREAT | O_EXCL : O_CREAT;
    fd_ = shm::ClearOfStandardStreams(
        open(path.c_str(), FlagsOf(mode_) | creation, PermissionsIn(info)));
    struct stat status {};
    struct statfs system {};
    if (!fd_ || fstat(fd_.get(), &status) != 0) found.error = errno;
    if (S_ISDIR(status.st_mode)) found.error = EISDIR;
    found.size = status.st_size;
    found.on_nfs =
        named_nfs || (fstatfs(fd_.get(), &system) == 0 && system.f_type == NFS_SUPER_MAGIC);
    // Parallel file systems give their stripe as the block size.
    if (status.st_blksize > 4096) found.hints.striping_unit = status.st_blksize;
    found.hints.Update(info);
    site_hints = ReadSiteHints();
    found.site_hints_bytes = site_hints.size();
  }
  BcastBytes(&found, sizeof found, 0, *comm_);
  CheckFileError(nullptr, found.error, "open", name_);
  hints_ = found.hints;
  if (found.site_hints_bytes != 0) {
    site_hints.resize(found.site_hints_bytes);
    BcastBytes(site_hints.data(), site_hints.size(), 0, *comm_);
    site_hints_ = ParseSiteHints(site_hints);
    hints_.Update(site_hints_.get());
  }
  on_nfs_ = found.on_nfs;
  if (mode_.append) position_ = shared_start_ = found.size;
}

void File::OpenOnOtherRanks(const std::string& path) {
  std::vector<int> leaders;
  std::unordered_map<uint32_t, size_t> place_of_node;
  for (int rank = 0; rank < comm_->size(); ++rank) {
    if (place_of_node.try_emplace(NodeOf(comm_->peer(rank)), leaders.size()).second) {
      leaders.push_back(rank);
    }
  }
  own_node_ = place_of_node[NodeOf(Self())];

  struct Outcome {
    int32_t error = 0;
    int32_t number = 0;
    AccessMode mode;
  } own{.mode = mode_};
  if (!fd_) fd_ = shm::ClearOfStandardStreams(open(path.c_str(), FlagsOf(mode_)));
  if (fd_ && leaders[own_node_] == comm_->rank()) own.number = Job().ShareFile(fd_.get());
  if (!fd_ || own.number < 0) own.error = errno;
  leads_node_ = own.number > 0;
  std::vector<Outcome> all(comm_->size());
  AllgatherBytes(&own, sizeof own, all.data(), *comm_);

  const ops::Node& node = Driver().site().node();
  for (const int leader : leaders) {
    servers_.push_back({node.FileServerFor(comm_->peer(leader)), all[leader].number});
  }
  for (size_t rank = 0; rank < all.size(); ++rank) {
    if (all[rank].mode != all[0].mode) {
      Fail(ErrorClass::kNotSame, "amode differs between ranks 0 and %zu", rank);
    }
    if (all[rank].error == 0) continue;
    const std::string action = "let rank " + std::to_string(rank) + " open";
    CheckFileError(nullptr, all[rank].error, action.c_str(), name_);
  }
}

int64_t File::CloseHere() {
  const shm::UniqueFd kept_for_server = std::move(fd_);
  return leads_node_ ? Ask(servers_[own_node_], {.verb = ops::io::Verb::kClose}).error : 0;
}

void File::Close(HandleVariable<File> handle) {
  const RefPtr<File> file = handle.get();
  // Nobody can read back what is about to be deleted.
  if (file->mode_.delete_on_close || file->hints_.flush_on_close == 0) file->unflushed_ = false;
  int64_t flush_error = 0;
  int64_t close_error = 0;
  int64_t delete_error = 0;
  try {
    flush_error = file->Flush();
    close_error = file->Agree(file->CloseHere());
    if (file->mode_.delete_on_close) {
      const bool failed = file->comm_->rank() == 0 && unlink(file->path_to_delete_.c_str()) != 0;
      delete_error = file->Agree(failed && errno != ENOENT ? errno : 0);
    }
  } catch (const Error& error) {
    if (!IsInterruption(error)) throw;
    // Other ranks may still use the file, so the servers keep it until the job ends.
    close_error =
        error.code() == ErrorClass::kRevoked ? ops::io::kRevokedError : ops::io::kLostError;
    if (file->mode_.delete_on_close) unlink(file->path_to_delete_.c_str());
  }
  file->split_.reset();
  file->comm_->Close();
  handle.Clear();
  file->Check(flush_error, "flush");
  file->Check(close_error, "close");
  file->Check(delete_error, "delete");
}

void File::Delete(std::string_view name) {
  const std::string path = PathOf(name);
  if (unlink(path.c_str()) != 0) CheckFileError(nullptr, errno, "delete", name);
}

}  // namespace mpid::lib
