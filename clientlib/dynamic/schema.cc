#include "clientlib/dynamic/schema.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clientlib/comm/worker_request.h"
#include "clientlib/core/error.h"
#include "os/words.h"

namespace mpid::lib {
namespace {

constexpr size_t kMostBytes = size_t{1} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

[[noreturn]] void Refuse(const std::string& why) { throw Error(ErrorClass::kSpawn, why); }

// Takes what is before the first `separator` off `text`.
std::string_view TakePiece(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), piece.size() + 1));
  return piece;
}

Words SplitLine(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) Refuse("this is not text; save it as UTF-8");
  std::optional<Words> words = os::SplitWords(line);
  if (!words) Refuse("a quote is not closed");
  return *std::move(words);
}

std::optional<int> Natural(std::string_view text) {
  int number = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

// The host of each node, and of each CPU.
struct Places {
  Places() {
    const Words hosts = AskWorker(WorkerRequest::kUniverse);
    for (size_t at = 0; at + 1 < hosts.size(); at += 2) {
      nodes.push_back(hosts[at]);
      cpus.insert(cpus.end(), proto::NumberIn(hosts[at + 1]), hosts[at]);
    }
  }

  // Adds the hosts that `word` stands for. False if it is not such a word.
  bool Choose(std::string_view word, Words& chosen) const {
    if (word.empty() || std::strchr("NCnc", word[0]) == nullptr) return false;
    const bool by_node = word[0] == 'N' || word[0] == 'n';
    const Words& all = by_node ? nodes : cpus;
    if (word == "N" || word == "C") {
      chosen.insert(chosen.end(), all.begin(), all.end());
      return true;
    }
    if (word.size() == 1 || word.find_first_not_of("0123456789,-", 1) != std::string_view::npos) {
      return false;
    }
    for (std::string_view ranges = word.substr(1); !ranges.empty();) {
      const std::string_view range = TakePiece(ranges, ',');
      const size_t dash = range.find('-');
      const std::optional<int> first = Natural(range.substr(0, dash));
      const std::optional<int> last = Natural(range.substr(dash + 1));  // All, if there is none.
      if (!first || !last || *first > *last) Refuse(std::string(word) + " is not a list of ranges");
      if (*last >= std::ssize(all)) {
        Refuse(std::string(word) + " names a " + (by_node ? "node" : "CPU") + " beyond the last, " +
               word[0] + std::to_string(all.size() - 1));
      }
      chosen.insert(chosen.end(), all.begin() + *first, all.begin() + *last + 1);
    }
    return true;
  }

  Words nodes;
  Words cpus;
};

// A name without a value has this process's.
void Export(std::string_view variables, SpawnedProgram& program) {
  while (!variables.empty()) {
    const std::string entry(TakePiece(variables, ','));
    if (entry.find('=') != std::string::npos) {
      program.environment.push_back(entry);
    } else if (const char* value = getenv(entry.c_str())) {
      program.environment.push_back(entry + "=" + value);
    }
  }
}

SpawnedProgram ReadLine(const Words& words, const Places& places) {
  SpawnedProgram program;
  Words hosts;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    if (places.Choose(*word, hosts)) continue;
    if (!word->starts_with('-')) break;
    const std::string& option = *word;
    if (option != "-np" && option != "-c" && option != "-wd" && option != "-x") {
      Refuse("there is no option " + option + ", but only -np, -wd and -x");
    }
    if (++word == words.end()) Refuse(option + " needs a value");
    if (option == "-wd") {
      program.directory = *word;
    } else if (option == "-x") {
      Export(*word, program);
    } else {
      program.ranks = Natural(*word).value_or(0);
      if (program.ranks == 0) Refuse(option + " is '" + *word + "'; it must be a positive number");
    }
  }
  if (word != words.end() && *word == "--") ++word;
  if (word == words.end() || word->empty()) Refuse("it names no program");
  program.arguments.assign(word, words.end());
  if (program.ranks == 0 && hosts.empty()) hosts = places.nodes;
  if (program.ranks == 0) program.ranks = std::ssize(hosts);
  for (const std::string& host : hosts) program.hosts.append(host).append(",");
  return program;
}

std::string ReadText(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(path.c_str(), "re"), fclose);
  std::string text(kMostBytes + 1, '\0');
  if (file) text.resize(fread(text.data(), 1, text.size(), file.get()));
  if (!file || ferror(file.get()) != 0) Refuse("cannot read " + path + ": " + strerror(errno));
  if (text.size() > kMostBytes) Refuse(path + " is over 1 MiB, which no schema is");
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

}  // namespace

SpawnedPrograms ReadSchema(const char* path) {
  if (path == nullptr) Fail(ErrorClass::kArg, "schema is null");
  const std::string text = ReadText(path);
  const Places places;
  SpawnedPrograms programs;
  const char newline = text.find('\n') != std::string::npos ? '\n' : '\r';
  int number = 0;
  try {
    for (std::string_view rest = text; !rest.empty();) {
      ++number;
      const Words words = SplitLine(TakePiece(rest, newline));
      if (!words.empty()) programs.push_back(ReadLine(words, places));
    }
  } catch (const Error& error) {
    Refuse(std::string(path) + ":" + std::to_string(number) + ": " + error.what());
  }
  if (programs.empty()) Refuse(std::string(path) + " names no program");
  return programs;
}

int UniverseNodes() { return static_cast<int>(AskWorker(WorkerRequest::kUniverse).size() / 2); }

}  // namespace mpid::lib
