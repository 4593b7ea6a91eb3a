// Groups and every way to make a communicator.
// ranks: 1 5

#include <sched.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "tests/check.h"

namespace {

// Ranks in MPI_COMM_WORLD.
using Members = std::vector<int>;

int world_rank;
int world_size;
MPI_Group world_group;
uint64_t seed = 1;

Members Everyone() {
  Members all(world_size);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

// The same on every rank.
Members Shuffled() {
  Members all = Everyone();
  for (int i = 1; i < world_size; ++i) std::swap(all[i], all[RandomBelow(&seed, i + 1)]);
  return all;
}

Members RandomMembers() {
  Members some = Shuffled();
  some.resize(RandomBelow(&seed, world_size + 1));
  return some;
}

bool Has(const Members& members, int rank) {
  return std::find(members.begin(), members.end(), rank) != members.end();
}

Members Filter(Members members, const Members& other, bool in_other) {
  std::erase_if(members, [&](int rank) { return Has(other, rank) != in_other; });
  return members;
}

Members Joined(Members first, const Members& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

MPI_Group GroupOf(const Members& members) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group_incl(world_group, static_cast<int>(members.size()), members.data(), &group);
  return group;
}

// Frees the group.
Members MembersOf(MPI_Group group) {
  int size = -1;
  MPI_Group_size(group, &size);
  Members members(size);
  MPI_Group_translate_ranks(group, size, Everyone().data(), world_group, members.data());
  int rank = -1;
  MPI_Group_rank(group, &rank);
  CHECK(rank == MPI_UNDEFINED ? !Has(members, world_rank) : members[rank] == world_rank);
  MPI_Group_free(&group);
  CHECK_EQ(group, MPI_GROUP_NULL);
  return members;
}

// Checks who is in `comm` and that traffic reaches them, and frees it.
void CheckAndFree(MPI_Comm comm, const Members& local, const Members& remote = {}) {
  CHECK_EQ(comm != MPI_COMM_NULL, Has(local, world_rank));
  if (comm == MPI_COMM_NULL) return;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(comm, &group);
  CHECK(MembersOf(group) == local);
  int inter = -1;
  MPI_Comm_test_inter(comm, &inter);
  CHECK_EQ(inter, !remote.empty());
  if (inter != 0) {
    MPI_Comm_remote_group(comm, &group);
    CHECK(MembersOf(group) == remote);
  }
  const Members& peers = inter != 0 ? remote : local;
  Members heard(peers.size());
  MPI_Allgather(&world_rank, 1, MPI_INT, heard.data(), 1, MPI_INT, comm);
  CHECK(heard == peers);
  MPI_Comm_free(&comm);
  CHECK_EQ(comm, MPI_COMM_NULL);
}

void GroupsAreOrderedSets() {
  for (int round = 0; round < 200; ++round) {
    const Members a = RandomMembers();
    const Members b = RandomMembers();
    MPI_Group first = GroupOf(a);
    MPI_Group second = GroupOf(b);
    MPI_Group result = MPI_GROUP_NULL;
    MPI_Group_union(first, second, &result);
    CHECK(MembersOf(result) == Joined(a, Filter(b, a, false)));
    MPI_Group_intersection(first, second, &result);
    CHECK(MembersOf(result) == Filter(a, b, true));
    MPI_Group_difference(first, second, &result);
    CHECK(MembersOf(result) == Filter(a, b, false));
    MPI_Group_excl(world_group, static_cast<int>(a.size()), a.data(), &result);
    CHECK(MembersOf(result) == Filter(Everyone(), a, false));
    int comparison = -1;
    MPI_Group_compare(first, second, &comparison);
    const bool similar = std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
    CHECK_EQ(comparison, a == b ? MPI_IDENT : similar ? MPI_SIMILAR : MPI_UNEQUAL);
    CHECK_EQ(first == MPI_GROUP_EMPTY, a.empty());
    MPI_Group_free(&first);
    MPI_Group_free(&second);
  }
  int downwards[1][3] = {{world_size - 1, 0, -2}};
  Members every_other;
  for (int rank = world_size - 1; rank >= 0; rank -= 2) every_other.push_back(rank);
  MPI_Group result = MPI_GROUP_NULL;
  MPI_Group_range_incl(world_group, 1, downwards, &result);
  CHECK(MembersOf(result) == every_other);
  MPI_Group_range_excl(world_group, 1, downwards, &result);
  CHECK(MembersOf(result) == Filter(Everyone(), every_other, false));
  int none = MPI_PROC_NULL;
  MPI_Group_translate_ranks(world_group, 1, &none, world_group, &none);
  CHECK_EQ(none, MPI_PROC_NULL);
}

// A key that puts this rank where it is in `order`.
int KeyIn(const Members& order) {
  return static_cast<int>(std::find(order.begin(), order.end(), world_rank) - order.begin()) - 2;
}

void EachConstructorGivesTheMembersAskedFor() {
  for (int round = 0; round < 20; ++round) {
    const Members some = RandomMembers();
    const Members own = Has(some, world_rank) ? some : Filter(Everyone(), some, false);
    MPI_Group group = GroupOf(some);
    MPI_Group own_group = GroupOf(own);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, Has(some, world_rank) ? 7 : MPI_UNDEFINED, KeyIn(some), &comm);
    CheckAndFree(comm, some);
    MPI_Comm_split(MPI_COMM_WORLD, Has(some, world_rank) ? 1 : 0, KeyIn(some), &comm);
    CheckAndFree(comm, own);
    MPI_Comm_create(MPI_COMM_WORLD, group, &comm);
    CheckAndFree(comm, some);
    MPI_Comm_create(MPI_COMM_WORLD, own_group, &comm);
    CheckAndFree(comm, own);
    if (Has(some, world_rank)) {
      MPI_Comm_create_group(MPI_COMM_WORLD, group, 3, &comm);
      CheckAndFree(comm, some);
    }
    MPI_Comm_create_from_group(own_group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CheckAndFree(comm, own);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CheckAndFree(comm, Everyone());
    MPI_Group_free(&group);
    MPI_Group_free(&own_group);
  }
}

void IntercommunicatorsJoinAndDivide() {
  for (int round = 0; round < 10 && world_size > 1; ++round) {
    const Members order = Shuffled();
    const auto middle = order.begin() + 1 + RandomBelow(&seed, world_size - 1);
    Members local(order.begin(), middle);
    Members remote(middle, order.end());
    const bool high = !Has(local, world_rank);
    if (high) local.swap(remote);
    const int leader = static_cast<int>(local.size()) - 1;
    const bool leads = local.back() == world_rank;
    MPI_Comm side = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, high ? 1 : 0, KeyIn(order), &side);
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Intercomm_create(side, leader, leads ? MPI_COMM_WORLD : MPI_COMM_NULL,
                         leads ? remote.back() : -99, 5, &inter);
    MPI_Comm_free(&side);

    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(inter, &comm);
    int comparison = -1;
    MPI_Comm_compare(inter, comm, &comparison);
    CHECK_EQ(comparison, MPI_CONGRUENT);
    CheckAndFree(comm, local, remote);
    MPI_Intercomm_merge(inter, high ? 1 : 0, &comm);
    CheckAndFree(comm, order);
    const Members some = RandomMembers();
    MPI_Comm_split(inter, Has(some, world_rank) ? 0 : MPI_UNDEFINED, KeyIn(some), &comm);
    const Members others = Filter(some, remote, true);
    CheckAndFree(comm, others.empty() ? Members() : Filter(some, local, true), others);
    MPI_Group first = GroupOf({local[0]});
    MPI_Comm_create(inter, first, &comm);
    CheckAndFree(comm, {local[0]}, {remote[0]});
    CheckAndFree(inter, local, remote);

    MPI_Group local_group = GroupOf(local);
    MPI_Group remote_group = GroupOf(remote);
    MPI_Intercomm_create_from_groups(local_group, leader, leads ? remote_group : MPI_GROUP_NULL,
                                     static_cast<int>(remote.size()) - 1, "test", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &inter);
    CheckAndFree(inter, local, remote);
    for (MPI_Group group : {first, local_group, remote_group}) MPI_Group_free(&group);
  }
}

// Each is a duplicate of a random earlier one, and carries one message with the same tag. They are
// received last to first, so a context that two shared would deliver the wrong one.
void AHundredThousandKeepTheirTrafficApart() {
  constexpr int kCount = 100000;
  std::vector<MPI_Comm> comms(kCount);
  std::vector<int> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (int i = 0; i < kCount; ++i) {
    MPI_Comm_dup(i < 1000 ? MPI_COMM_WORLD : comms[RandomBelow(&seed, i)], &comms[i]);
  }
  std::vector<int> received(kCount, -1);
  std::vector<MPI_Request> requests;
  for (int i = kCount - 1; i >= 0 && world_rank == world_size - 1; --i) {
    MPI_Irecv(&received[i], 1, MPI_INT, 0, 0, comms[i], &requests.emplace_back());
  }
  for (int i = 0; i < kCount && world_rank == 0; ++i) {
    MPI_Isend(&numbers[i], 1, MPI_INT, world_size - 1, 0, comms[i], &requests.emplace_back());
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  if (world_rank == world_size - 1) CHECK(received == numbers);
}

std::string ValueIn(MPI_Info info, const char* key) {
  char value[64] = "(none)";
  int size = sizeof value;
  int found = 0;
  MPI_Info_get_string(info, key, &size, value, &found);
  return value;
}

void SplitsByTypeFollowTheMachine() {
  // Each rank is confined to one CPU, so a name for it is a name for its hardware thread.
  cpu_set_t allowed;
  CHECK_OK(sched_getaffinity(0, sizeof allowed, &allowed));
  int cpu = -1;
  for (int skip = world_rank % CPU_COUNT(&allowed); skip >= 0; skip -= CPU_ISSET(cpu, &allowed))
    ++cpu;
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  CHECK_OK(sched_setaffinity(0, sizeof one, &one));
  struct Place {
    char host[MPI_MAX_PROCESSOR_NAME];
    int cpu;
  } own{{}, cpu};
  int length = 0;
  MPI_Get_processor_name(own.host, &length);
  std::vector<Place> places(world_size);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, places.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  Members on_host;
  Members on_cpu;
  for (int rank = 0; rank < world_size; ++rank) {
    if (std::strcmp(places[rank].host, own.host) != 0) continue;
    on_host.push_back(rank);
    if (places[rank].cpu == cpu) on_cpu.push_back(rank);
  }

  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  CheckAndFree(comm, on_host);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Get_hw_resource_info(&info);
  CHECK(ValueIn(info, "hwloc://PU") == "true");
  const auto check_guided = [&](const char* resource, const Members& expected) {
    MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comm);
    CheckAndFree(comm, expected);
  };
  check_guided("mpi_shared_memory", on_host);
  check_guided("hwloc://PU", on_cpu);
  check_guided("no such thing", {});
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &comm);
  CHECK_EQ(comm == MPI_COMM_NULL, on_cpu == Everyone());
  if (comm != MPI_COMM_NULL) {
    CHECK(SizeOf(comm) < world_size);
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &group);
    MPI_Comm_free(&comm);
    check_guided(ValueIn(info, "mpi_hw_resource_type").c_str(), MembersOf(group));
  }
  MPI_Info_free(&info);
  CHECK_OK(sched_setaffinity(0, sizeof allowed, &allowed));
}

void NamesAndHintsAreNotInherited() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
  MPI_Info_set(info, "unknown", "true");
  MPI_Comm comms[2];
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comms[0]);
  MPI_Info_free(&info);
  MPI_Comm_set_name(comms[0], " first  ");
  MPI_Comm_dup(comms[0], &comms[1]);
  for (const int i : {0, 1}) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = -1;
    MPI_Comm_get_name(comms[i], name, &length);
    CHECK(std::string(name, length) == (i == 0 ? " first" : ""));
    MPI_Comm_get_info(comms[i], &info);
    CHECK(ValueIn(info, "mpi_assert_no_any_tag") == (i == 0 ? "true" : "false"));
    CHECK(ValueIn(info, "unknown") == "(none)");
    MPI_Info_free(&info);
    MPI_Comm_disconnect(&comms[i]);
    MPI_Comm_get_name(comms[i], name, &length);
    CHECK(std::string(name, length) == "MPI_COMM_NULL");
  }
}

void BadArgumentsAreRefused() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Group group = MPI_GROUP_NULL;
  const int twice[] = {0, 0};
  CHECK_CLASS(MPI_Group_incl(world_group, 2, twice, &group), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Group_excl(world_group, 1, &world_size, &group), MPI_ERR_RANK);
  int ranges[2][3] = {{0, 0, 0}, {0, INT32_MAX, 1}};
  CHECK_CLASS(MPI_Group_range_incl(world_group, 1, &ranges[0], &group), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Group_range_incl(world_group, 1, &ranges[1], &group), MPI_ERR_ARG);
  MPI_Comm comm = MPI_COMM_WORLD;
  CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, -1, 0, &comm), MPI_ERR_ARG);
  CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Comm_remote_group(MPI_COMM_WORLD, &group), MPI_ERR_COMM);
  CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 0, 0, &comm), MPI_ERR_RANK);
  if (world_size > 1)
    CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, world_group, &comm), MPI_ERR_GROUP);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  world_rank = RankIn(MPI_COMM_WORLD);
  world_size = SizeOf(MPI_COMM_WORLD);
  MPI_Comm_group(MPI_COMM_WORLD, &world_group);
  GroupsAreOrderedSets();
  EachConstructorGivesTheMembersAskedFor();
  IntercommunicatorsJoinAndDivide();
  AHundredThousandKeepTheirTrafficApart();
  SplitsByTypeFollowTheMachine();
  NamesAndHintsAreNotInherited();
  BadArgumentsAreRefused();
  MPI_Group_free(&world_group);
  return MPI_Finalize();
}
