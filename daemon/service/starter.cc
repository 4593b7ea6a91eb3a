#include "daemon/service/starter.h"

#include <grp.h>
#include <pwd.h>
#include <security/pam_appl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/channel.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {
namespace {

constexpr char kPamService[] = "mpid";

// Keeps what a module has to say. There is nobody to answer a question.
int Converse(int count, const pam_message** messages, pam_response** answers, void* said) {
  for (const pam_message* message : std::span(messages, count)) {
    if (message->msg_style != PAM_ERROR_MSG && message->msg_style != PAM_TEXT_INFO)
      return PAM_CONV_ERR;
    absl::StrAppend(static_cast<std::string*>(said), "; ",
                    absl::StripAsciiWhitespace(message->msg));
  }
  *answers = static_cast<pam_response*>(calloc(count, sizeof(pam_response)));
  return *answers != nullptr ? PAM_SUCCESS : PAM_BUF_ERR;
}

// It runs in the process that becomes the worker, which pam_slurm_adopt can thus put in the
// user's allocation.
absl::Status AskPam(const std::string& user, const std::string& caller) {
  std::string said;
  const pam_conv conversation{Converse, &said};
  pam_handle_t* pam = nullptr;
  int result = pam_start(kPamService, user.c_str(), &conversation, &pam);
  if (result == PAM_SUCCESS) result = pam_set_item(pam, PAM_RHOST, caller.c_str());
  if (result == PAM_SUCCESS) result = pam_acct_mgmt(pam, 0);
  const std::string reason = pam_strerror(pam, result);
  pam_end(pam, result);
  if (result == PAM_SUCCESS) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("its PAM service ", kPamService, " refuses ", user, ": ", reason, said));
}

// With the groups of this node's user database.
absl::Status Become(uid_t uid, const std::string& caller) {
  // To setresuid, -1 would mean staying root.
  const passwd* user = uid == static_cast<uid_t>(-1) ? nullptr : getpwuid(uid);
  if (user == nullptr) return absl::NotFoundError(absl::StrCat("it has no user with uid ", uid));
  const std::string name = user->pw_name;
  const gid_t gid = user->pw_gid;
  if (absl::Status allowed = AskPam(name, caller); !allowed.ok()) return allowed;
  if (initgroups(name.c_str(), gid) != 0 || setresgid(gid, gid, gid) != 0 ||
      setresuid(uid, uid, uid) != 0) {
    return absl::ErrnoToStatus(errno, "mpid cannot become " + name);
  }
  return absl::OkStatus();
}

void Answer(proto::Channel& service, const absl::Status& status) {
  v1::StartResult result;
  result.set_error(std::string(status.message()));
  service.Send(result);
}

}  // namespace

int RunStarter() {
  proto::Channel service((shm::UniqueFd(STDIN_FILENO)));
  v1::Assignment job;
  if (os::PeerOf(service.socket()).uid != 0 || !service.Receive(job)) {
    fprintf(stderr, "mpid: %s is only for the service to use\n", kStarterFlag);
    return 1;
  }
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setsid();
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  // Once it is the user, this process can no longer read its own entry in /proc.
  const std::vector<std::string> arguments = {os::InstalledPath(os::kWorkerPath)};
  const absl::Status became = Become(job.spec().uid(), job.caller());
  Answer(service, became);
  if (!became.ok()) return 1;

  const std::vector<std::string> environment(job.context().environment().begin(),
                                             job.context().environment().end());
  closefrom(STDERR_FILENO + 1);
  execve(arguments[0].c_str(), os::NullTerminated(arguments).data(),
         os::NullTerminated(environment).data());
  Answer(service, absl::ErrnoToStatus(errno, "cannot start " + arguments[0]));
  return 1;
}

}  // namespace mpid::daemon
