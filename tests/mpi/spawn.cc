// Spawning, ports and names within one job. The children run this program too, and their first
// argument says what to do.
// ranks: 2
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstring>
#include <initializer_list>
#include <thread>
#include <utility>

#include "tests/mixed_worlds.h"

namespace {

std::string program;

class Hints {
 public:
  Hints(std::initializer_list<std::pair<const char*, std::string>> entries) {
    MPI_Info_create(&info_);
    for (const auto& [key, value] : entries) MPI_Info_set(info_, key, value.c_str());
  }
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() { MPI_Info_free(&info_); }

  MPI_Info get() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

MPI_Comm Spawn(std::string role, int count, MPI_Comm comm, MPI_Info info = MPI_INFO_NULL,
               const std::string& command = program) {
  std::array<char*, 2> argv{role.data(), nullptr};
  MPI_Comm children;
  std::vector<int> codes(count, -1);
  CHECK_OK(MPI_Comm_spawn(command.c_str(), argv.data(), count, info, SizeOf(comm) - 1, comm,
                          &children, codes.data()));
  for (const int code : codes) CHECK_EQ(code, MPI_SUCCESS);
  return children;
}

int Attribute(int key) {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &found);
  CHECK(found);
  return *value;
}

std::string Folder() {
  std::array<char, PATH_MAX> path{};
  return getcwd(path.data(), path.size());
}

std::string Host() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return name.data();
}

void SendText(const std::string& text, int to, MPI_Comm comm) {
  CHECK_OK(MPI_Send(text.c_str(), text.size() + 1, MPI_CHAR, to, 1, comm));
}

std::string ReceiveText(int from, MPI_Comm comm) {
  std::array<char, 2 * PATH_MAX> text{};
  CHECK_OK(MPI_Recv(text.data(), text.size(), MPI_CHAR, from, 1, comm, MPI_STATUS_IGNORE));
  return text.data();
}

void ChildrenAndGrandchildrenWorkWithTheirParents() {
  MPI_Comm children = Spawn("work", 2, MPI_COMM_WORLD);
  const bool one_node = getenv("MPID_VIRTUAL_NODES") == nullptr;
  CHECK_EQ(CheckMixedWorlds(children), one_node ? 4 : 2);
  CHECK_OK(MPI_Comm_disconnect(&children));
}

void Work(MPI_Comm parent) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  MPI_Comm_get_name(parent, name.data(), &length);
  CHECK(strcmp(name.data(), "MPI_COMM_PARENT") == 0);
  CheckMixedWorlds(parent);
  MPI_Comm grandchild = Spawn("exchange", 1, MPI_COMM_WORLD);
  CheckMessagesAcross(grandchild);
  CHECK_OK(MPI_Comm_disconnect(&grandchild));
}

void SeveralProgramsGetTheirOwnArgumentsAndKeys() {
  CHECK_OK(mkdir("a folder", 0777));
  const size_t slash = program.rfind('/');
  const Hints first{{"wdir", "a folder"}, {"host", Host()}};
  const Hints second{{"path", "/nowhere:" + program.substr(0, slash)}, {"host", "localhost"}};
  std::array<std::string, 4> words{program.substr(slash + 1), "describe", "two words", ""};
  std::array commands{program.data(), words[0].data()};
  std::array<char*, 4> first_argv{words[1].data(), words[2].data(), words[3].data(), nullptr};
  std::array<char*, 2> second_argv{words[1].data(), nullptr};
  std::array argvs{first_argv.data(), second_argv.data()};
  const std::array counts{1, 2};
  const std::array infos{first.get(), second.get()};
  MPI_Comm children;
  CHECK_OK(MPI_Comm_spawn_multiple(2, commands.data(), argvs.data(), counts.data(), infos.data(), 0,
                                   MPI_COMM_SELF, &children, MPI_ERRCODES_IGNORE));
  const std::string common = Host() + " ";
  CHECK(ReceiveText(0, children) == common + "0 " + Folder() + "/a folder|two words|");
  for (const int child : {1, 2}) CHECK(ReceiveText(child, children) == common + "1 " + Folder());
  CHECK_OK(MPI_Comm_disconnect(&children));
}

void Describe(MPI_Comm parent, char** arguments) {
  CHECK(Attribute(MPI_UNIVERSE_SIZE) > 2 + SizeOf(MPI_COMM_WORLD));
  std::string text = Host() + " " + std::to_string(Attribute(MPI_APPNUM)) + " " + Folder();
  for (; *arguments != nullptr; ++arguments) text.append("|").append(*arguments);
  SendText(text, 0, parent);
}

void AFailedSpawnIsAnErrorOnEveryParent() {
  const Hints no_folder{{"wdir", "/nonexistent"}};
  const Hints no_host{{"host", "-oProxyCommand=x"}};
  const auto spawn = [](const char* command, int count, MPI_Info info, int* codes) {
    MPI_Comm children = MPI_COMM_WORLD;
    const int code =
        MPI_Comm_spawn(command, MPI_ARGV_NULL, count, info, 0, MPI_COMM_WORLD, &children, codes);
    CHECK_EQ(children, MPI_COMM_NULL);
    return code;
  };
  for (const auto& [command, info] : {std::pair{"./missing", MPI_INFO_NULL},
                                      {"true", MPI_INFO_NULL},
                                      {"false", MPI_INFO_NULL},
                                      {program.c_str(), no_folder.get()},
                                      {program.c_str(), no_host.get()}}) {
    std::array codes{-1, -1, -1, -1};
    CHECK_CLASS(spawn(command, 3, info, codes.data()), MPI_ERR_SPAWN);
    CHECK((codes == std::array{MPI_ERR_SPAWN, MPI_ERR_SPAWN, MPI_ERR_SPAWN, -1}));
  }
  CHECK_CLASS(spawn("true", INT_MAX, MPI_INFO_NULL, MPI_ERRCODES_IGNORE), MPI_ERR_SPAWN);
  CHECK_CLASS(spawn("true", -1, MPI_INFO_NULL, MPI_ERRCODES_IGNORE), MPI_ERR_ARG);
  CHECK_CLASS(spawn(nullptr, 1, MPI_INFO_NULL, MPI_ERRCODES_IGNORE), MPI_ERR_ARG);
}

// Once the next child has come and gone, the first has long ended.
void AMessageOutlastsItsSender() {
  MPI_Comm first = Spawn("leave", 1, MPI_COMM_SELF);
  MPI_Comm next = Spawn("exchange", 1, MPI_COMM_SELF);
  CheckMessagesAcross(next);
  CHECK_OK(MPI_Comm_disconnect(&next));
  CHECK(ReceiveText(0, first) == "last words");
  CHECK_OK(MPI_Comm_free(&first));
}

// Each parent has a child of its own, and the two have never had a communicator in common.
void Bridge(MPI_Comm inter, bool is_child) {
  MPI_Comm family;
  MPI_Comm other;
  CHECK_OK(MPI_Intercomm_merge(inter, is_child, &family));
  CHECK_OK(MPI_Intercomm_create(family, 0, MPI_COMM_WORLD, 1 - RankIn(MPI_COMM_WORLD), 5, &other));
  CheckMessagesAcross(other);
  CHECK_OK(MPI_Comm_disconnect(&other));
  CHECK_OK(MPI_Comm_free(&family));
}

void CousinsMeetThroughTheirParents() {
  MPI_Comm child = Spawn("bridge", 1, MPI_COMM_SELF);
  Bridge(child, /*is_child=*/false);
  CHECK_OK(MPI_Comm_disconnect(&child));
}

void ACallerThatGaveUpIsPassedOver(int rank) {
  const Hints briefly{{"timeout", "0.05"}};
  std::array<char, MPI_MAX_PORT_NAME> port{};
  MPI_Comm other = MPI_COMM_NULL;
  if (rank == 0) {
    CHECK_OK(MPI_Open_port(MPI_INFO_NULL, port.data()));
    CHECK_OK(MPI_Publish_name("a service", MPI_INFO_NULL, port.data()));
    CHECK_CLASS(MPI_Publish_name("a service", MPI_INFO_NULL, "x"), MPI_ERR_SERVICE);
    CHECK_CLASS(MPI_Unpublish_name("a service", MPI_INFO_NULL, "x"), MPI_ERR_SERVICE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) {
    CHECK_OK(MPI_Lookup_name("a service", MPI_INFO_NULL, port.data()));
    CHECK_CLASS(MPI_Comm_accept(port.data(), briefly.get(), 0, MPI_COMM_SELF, &other),
                MPI_ERR_PORT);
    CHECK_CLASS(MPI_Comm_connect(port.data(), briefly.get(), 0, MPI_COMM_SELF, &other),
                MPI_ERR_PORT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const auto meet = rank == 0 ? MPI_Comm_accept : MPI_Comm_connect;
  CHECK_OK(meet(port.data(), MPI_INFO_NULL, 0, MPI_COMM_SELF, &other));
  CheckMessagesAcross(other);
  CHECK_OK(MPI_Comm_disconnect(&other));
  if (rank == 0) {
    CHECK_CLASS(meet(port.data(), briefly.get(), 0, MPI_COMM_SELF, &other), MPI_ERR_PORT);
    CHECK_CLASS(meet(port.data(), Hints{{"timeout", "soon"}}.get(), 0, MPI_COMM_SELF, &other),
                MPI_ERR_INFO_VALUE);
    CHECK_OK(MPI_Unpublish_name("a service", MPI_INFO_NULL, port.data()));
    CHECK_OK(MPI_Close_port(port.data()));
    CHECK_CLASS(MPI_Close_port(port.data()), MPI_ERR_PORT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (const char* name : {static_cast<const char*>(port.data()), "", "mpid://x/y"}) {
    CHECK_CLASS(MPI_Comm_connect(name, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &other), MPI_ERR_PORT);
  }
  CHECK_CLASS(MPI_Lookup_name("a service", MPI_INFO_NULL, port.data()), MPI_ERR_NAME);
  CHECK_CLASS(MPI_Comm_join(-1, &other), MPI_ERR_ARG);
}

void ThreadsSpawnAtOnce() {
  std::vector<std::jthread> threads;
  for (int index = 0; index < 2; ++index) {
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    threads.emplace_back([own]() mutable {
      MPI_Comm child = Spawn("exchange", 1, own);
      CheckMessagesAcross(child);
      CHECK_OK(MPI_Comm_disconnect(&child));
      MPI_Comm_free(&own);
    });
  }
}

void RunChild(MPI_Comm parent, char** argv) {
  const std::string role = argv[1];
  if (role == "leave") return SendText("last words", 0, parent);
  if (role == "work") Work(parent);
  if (role == "exchange") CheckMessagesAcross(parent);
  if (role == "describe") Describe(parent, argv + 2);
  if (role == "bridge") Bridge(parent, /*is_child=*/true);
  MPI_Comm again;
  MPIL_Comm_parent(&again);
  CHECK_EQ(again, parent);
  CHECK_OK(MPI_Comm_disconnect(&parent));
  MPI_Comm_get_parent(&again);
  CHECK_EQ(again, MPI_COMM_NULL);
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, argc == 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  program = argv[0];
  MPI_Comm parent;
  MPI_Comm_get_parent(&parent);
  CHECK_EQ(parent == MPI_COMM_NULL, argc == 1);
  if (parent != MPI_COMM_NULL) {
    RunChild(parent, argv);
  } else {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    const int rank = RankIn(MPI_COMM_WORLD);
    ChildrenAndGrandchildrenWorkWithTheirParents();
    AFailedSpawnIsAnErrorOnEveryParent();
    if (rank == 0) AMessageOutlastsItsSender();
    if (rank == 1) SeveralProgramsGetTheirOwnArgumentsAndKeys();
    CousinsMeetThroughTheirParents();
    ACallerThatGaveUpIsPassedOver(rank);
    ThreadsSpawnAtOnce();
  }
  MPI_Finalize();
  return 0;
}
