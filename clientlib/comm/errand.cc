#include "clientlib/comm/errand.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>

#include "clientlib/core/error.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/runtime.h"
#include "shm/unique_fd.h"

namespace mpid::lib {

Words AskWorker(Errand errand, Words arguments, ErrorClass error, std::string_view preamble) {
  const auto refusal = [&](const std::string& why) {
    return Error(error, std::string(preamble) + why);
  };
  arguments.insert(arguments.begin(), std::to_string(static_cast<uint32_t>(errand)));
  const shm::UniqueFd text(memfd_create("mpid-errand", MFD_CLOEXEC));
  std::array<int, 2> pipe{-1, -1};
  const bool ready =
      text && proto::WriteWords(text.get(), arguments) && pipe2(pipe.data(), O_CLOEXEC) == 0;
  const shm::UniqueFd done(pipe[0]);
  if (const shm::UniqueFd workers_end(pipe[1]); !ready || !Job().SendErrand(text.get(), pipe[1])) {
    throw refusal(std::string("cannot ask the job's worker: ") + strerror(errno));
  }
  ssize_t answered = 0;
  {
    const CallScope::Released others_may_call;
    char ignored = 0;
    answered = TEMP_FAILURE_RETRY(read(done.get(), &ignored, 1));
  }
  Words answer = answered == 1 ? proto::ReadWords(text.get()) : Words();
  if (answer.empty())
    throw refusal("the job's worker gives no answer; it may have no descriptor left");
  if (!answer[0].empty()) throw refusal(answer[0]);
  answer.erase(answer.begin());
  return answer;
}

}  // namespace mpid::lib
