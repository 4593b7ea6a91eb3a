#include "clientlib/comm/worker_request.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <string>

#include "clientlib/core/error.h"
#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/runtime.h"
#include "os/unix_socket.h"
#include "shm/unique_fd.h"

namespace mpid::lib {

Words AskWorker(WorkerRequest worker_request, Words arguments, ErrorClass error,
                std::string_view preamble) {
  const auto refusal = [&](const std::string& why) {
    return Error(error, std::string(preamble) + why);
  };
  arguments.insert(arguments.begin(), std::to_string(static_cast<uint32_t>(worker_request)));
  const shm::UniqueFd text = shm::ClearOfStandardStreams(memfd_create("mpid-request", MFD_CLOEXEC));
  std::optional<os::FdPair> pipe = os::Pipe();
  if (!text || !pipe || !proto::WriteWords(text.get(), arguments) ||
      !Job().SendWorkerRequest(text.get(), pipe->second.get())) {
    throw refusal(std::string("cannot ask the job's worker: ") + strerror(errno));
  }
  pipe->second.reset();

  ssize_t answered = 0;
  {
    const CallScope::Released others_may_call;
    char ignored = 0;
    answered = TEMP_FAILURE_RETRY(read(pipe->first.get(), &ignored, 1));
  }
  Words answer = answered == 1 ? proto::ReadWords(text.get()) : Words();
  if (answer.empty())
    throw refusal("the job's worker gives no answer; it may have no descriptor left");
  if (!answer[0].empty()) throw refusal(answer[0]);
  answer.erase(answer.begin());
  return answer;
}

}  // namespace mpid::lib
