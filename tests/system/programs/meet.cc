// Spawns, connects and publishes as its arguments say, one step each: see Take. Children take the
// steps after "--". Rank 0 prints what a step finds, or its error, and goes on.
#include <array>
#include <csignal>
#include <cstring>
#include <string>

#include "tests/mixed_worlds.h"

namespace {

std::array<char, MPI_MAX_PORT_NAME> port;
MPI_Info info;
MPI_Comm group = MPI_COMM_WORLD;  // Those who take the steps together.
MPI_Comm other;
char* program;
char** childrens_steps = MPI_ARGV_NULL;

void Say(const std::string& line) {
  puts(line.c_str());
  fflush(stdout);
}

bool IsFirst() { return RankIn(group) == 0; }

int Spawn(int count) {
  return MPI_Comm_spawn(program, childrens_steps, count, info, 0, group, &other,
                        MPI_ERRCODES_IGNORE);
}

// Only the first does these.
int TakeAlone(const std::string& step, const std::string& value) {
  if (step == "say") Say(value);
  if (step == "read") getchar();
  if (step == "port") port[value.copy(port.data(), port.size() - 1)] = '\0';
  if (step == "open") return MPI_Open_port(info, port.data());
  if (step == "close") return MPI_Close_port(port.data());
  if (step == "show") Say(port.data());
  if (step == "publish") return MPI_Publish_name(value.c_str(), info, port.data());
  if (step == "unpublish") return MPI_Unpublish_name(value.c_str(), info, port.data());
  if (step == "lookup") return MPI_Lookup_name(value.c_str(), info, port.data());
  if (step == "abort") MPI_Abort(MPI_COMM_WORLD, std::stoi(value));
  if (step == "crash") raise(SIGKILL);
  if (step == "universe") {
    int* slots = nullptr;
    int nodes = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, static_cast<void*>(&slots), &nodes);
    MPIL_Universe_size(&nodes);
    Say(std::to_string(*slots) + " slots on " + std::to_string(nodes));
  }
  return MPI_SUCCESS;
}

std::string Identity() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  MPI_Get_processor_name(host.data(), &length);
  int* app = nullptr;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, static_cast<void*>(&app), &length);
  return std::to_string(RankIn(MPI_COMM_WORLD)) + " of program " + std::to_string(*app) + " on " +
         host.data();
}

int Take(const std::string& step, const std::string& value) {
  if (step == "host" || step == "timeout") return MPI_Info_set(info, step.c_str(), value.c_str());
  if (step == "spawn") return Spawn(std::stoi(value));
  if (step == "schema") return MPIL_Spawn(group, value.c_str(), 0, &other);
  if (step == "accept") return MPI_Comm_accept(port.data(), info, 0, group, &other);
  if (step == "connect") return MPI_Comm_connect(port.data(), info, 0, group, &other);
  if (step == "join") {
    const int code = MPI_Comm_join(std::stoi(value), &other);
    if (other == MPI_COMM_NULL) Say("not joined");
    return code;
  }
  if (step == "merge") return MPI_Intercomm_merge(other, std::stoi(value), &group);
  if (step == "disconnect") return MPI_Comm_disconnect(&other);
  if (step == "receive") return MPI_Recv(nullptr, 0, MPI_INT, 0, 9, other, MPI_STATUS_IGNORE);
  if (step == "work") CheckMixedWorlds(other);
  if (step == "exchange") CheckMessagesAcross(other);
  if (step == "identify") Say(Identity());
  if (step == "variable") Say(value + "=" + (getenv(value.c_str()) ? getenv(value.c_str()) : ""));
  if (void* memory = nullptr; step == "hoard") return MPI_Alloc_mem(8 << 20, info, &memory);
  for (int round = step == "rounds" ? std::stoi(value) : 0; round > 0; --round) {
    CHECK_OK(Spawn(2));
    CheckMessagesAcross(other);
    CHECK_OK(MPI_Comm_disconnect(&other));
  }
  return IsFirst() ? TakeAlone(step, value) : MPI_SUCCESS;
}

void Complain(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  const char* name = code == MPI_ERR_PORT      ? "PORT"
                     : code == MPI_ERR_NAME    ? "NAME"
                     : code == MPI_ERR_SERVICE ? "SERVICE"
                     : code == MPI_ERR_SPAWN   ? "SPAWN"
                                               : "OTHER";
  Say(std::string(name) + ": " + text.data());
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Info_create(&info);
  MPI_Comm_get_parent(&other);
  program = argv[0];
  int end = 1;
  while (end < argc && strcmp(argv[end], "--") != 0) ++end;
  if (end < argc) childrens_steps = argv + end + 1;
  for (int at = 1; at < end; ++at) {
    const std::string word = argv[at];
    const size_t equals = word.find('=');
    const int code = Take(word.substr(0, equals), word.substr(equals + 1));
    if (code != MPI_SUCCESS && IsFirst()) Complain(code);
  }
  MPI_Finalize();
  return 0;
}
