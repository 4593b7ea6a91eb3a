#include "launcher/mpiexec/text_file.h"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/job_spec.h"
#include "shm/unique_fd.h"

namespace mpid::launcher {
namespace {

constexpr size_t kMostMebibytes = 64;

}  // namespace

absl::Status ForEachLine(const std::string& path,
                         const std::function<absl::Status(absl::string_view)>& take) {
  const std::string name = proto::Printable(path);
  const shm::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  for (std::array<char, 64 << 10> bytes;;) {
    const ssize_t count = file ? read(file.get(), bytes.data(), bytes.size()) : -1;
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read '" + name + "'");
    if (count == 0) break;
    text.append(bytes.data(), count);
    if (text.size() > kMostMebibytes << 20) {
      return absl::InvalidArgumentError(
          absl::StrFormat("'%s' is larger than %d MiB", name, kMostMebibytes));
    }
  }
  if (text.find('\0') != text.npos) {
    return absl::InvalidArgumentError("'" + name + "' is not plain text; save it as UTF-8");
  }
  text = absl::StrReplaceAll(absl::StripPrefix(text, "\xef\xbb\xbf"), {{"\r\n", "\n"}});
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    ++number;
    if (const absl::Status taken = take(line); !taken.ok()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s, line %d: %s", name, number, taken.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace mpid::launcher
