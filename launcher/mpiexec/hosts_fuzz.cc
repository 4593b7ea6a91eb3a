// A host file is refused in one plain line, or gives hosts that are safe to hand to ssh. The system
// that saved it makes no difference.
#include <sys/mman.h>

#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_replace.h"
#include "launcher/mpiexec/hosts.h"
#include "shm/unique_fd.h"
#include "tests/fuzz.h"

namespace mpid::launcher {
namespace {

// Empty if the file is refused.
std::vector<std::tuple<std::string, uint32_t, uint32_t>> Read(const std::string& text) {
  const shm::UniqueFd file(memfd_create("hosts", 0));
  REQUIRE(write(file.get(), text.data(), text.size()) == std::ssize(text));
  Hosts hosts;
  const absl::Status status = AddHostFile("/proc/self/fd/" + std::to_string(file.get()), hosts);
  if (!status.ok()) {
    REQUIRE(IsPlainLine(status.message()));
    return {};
  }
  REQUIRE(!hosts.empty());
  std::vector<std::tuple<std::string, uint32_t, uint32_t>> found;
  for (const Host& host : hosts.all()) {
    REQUIRE(IsPlainLine(host.name) && host.name[0] != '-');
    REQUIRE(host.name.find_first_of(" !\"#$%&'()*,/;<=>?@[\\]^`{|}~") == std::string::npos);
    REQUIRE(host.slots >= 1 && host.slots <= host.max_slots && host.max_slots <= proto::kMaxRanks);
    REQUIRE(hosts.Find(host.name) == &host);
    found.emplace_back(host.name, host.slots, host.max_slots);
  }
  return found;
}

}  // namespace
}  // namespace mpid::launcher

void mpid::FuzzOne(std::string_view input) {
  const std::string text(input);
  REQUIRE(launcher::Read(text) ==
          launcher::Read(absl::StrReplaceAll(text, {{"\n", "\r\n"}, {" ", " \t"}}) + "\r\n# end"));
}
