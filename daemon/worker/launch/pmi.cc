#include "daemon/worker/launch/pmi.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/job_spec.h"

namespace mpid::daemon {

void AwaitInput(int fd, int lifeline) {
  std::array<pollfd, 2> watched = {{{.fd = fd, .events = POLLIN}, {.fd = lifeline}}};
  TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
  if (watched[1].revents != 0) throw std::runtime_error("the rank has ended");
}

Pmi::Pmi(shm::UniqueFd socket, int lifeline) : socket_(std::move(socket)), lifeline_(lifeline) {
  Call("init pmi_version=1 pmi_subversion=1");
  store_ = Call("get_my_kvsname", "kvsname");
}

void Pmi::Put(const std::string& key, const std::string& value) {
  Call(absl::StrCat("put kvsname=", store_, " key=", key, " value=", value));
}

std::string Pmi::Get(const std::string& key) {
  return Call(absl::StrCat("get kvsname=", store_, " key=", key), "value");
}

void Pmi::Barrier() { Call("barrier_in"); }

void Pmi::Finalize() { Call("finalize"); }

// "(vector,(0,2,4),(2,1,3))" gives 4 ranks each to 2 nodes from node 0 on, then 3 to node 2. It
// repeats until every rank has a node.
std::vector<uint32_t> Pmi::NodeOfEachRank(uint32_t size) {
  const std::string mapping = Get("PMI_process_mapping");
  std::vector<uint32_t> numbers;
  for (const absl::string_view word : absl::StrSplit(mapping, absl::ByAnyChar("(,)"))) {
    if (uint32_t number = 0; absl::SimpleAtoi(word, &number)) numbers.push_back(number);
  }
  std::vector<uint32_t> nodes;
  for (size_t at = 0; nodes.size() < size; at = (at + 3) % numbers.size()) {
    if (numbers.size() < at + 3 || numbers[at + 1] == 0 || numbers[at + 2] == 0 ||
        uint64_t{numbers[at]} + numbers[at + 1] > size) {
      throw std::runtime_error("cannot read PMI's placement '" + proto::Printable(mapping) + "'");
    }
    for (uint32_t step = 0; step < numbers[at + 1]; ++step) {
      nodes.resize(std::min<size_t>(size, nodes.size() + numbers[at + 2]), numbers[at] + step);
    }
  }
  return nodes;
}

std::string Pmi::Call(const std::string& request, const std::string& field) {
  const std::string line = "cmd=" + request + "\n";
  bool alive = send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
  std::string answer;
  while (alive && !answer.ends_with('\n')) {
    AwaitInput(socket_.get(), lifeline_);
    std::array<char, 1024> bytes;
    const ssize_t count = recv(socket_.get(), bytes.data(), bytes.size(), 0);
    alive = count > 0;
    if (alive) answer.append(bytes.data(), count);
  }
  if (!alive) {
    throw std::runtime_error(
        "the socket in PMI_FD is closed; each of srun's tasks can run only one MPI program");
  }
  std::string value;
  for (absl::string_view word : absl::StrSplit(answer, absl::ByAnyChar(" \n"))) {
    if (absl::ConsumePrefix(&word, field + "=")) {
      value = std::string(word);
    } else if (absl::ConsumePrefix(&word, "rc=") && word != "0") {
      // Not the whole request, which may hold the job's secret.
      throw std::runtime_error("the PMI server refused " + request.substr(0, request.find(' ')));
    }
  }
  return value;
}

}  // namespace mpid::daemon
