// The attributes, error classes and reserved values of LAM/MPI and IMPI.
// ranks: 3
#include <string.h>

#include "tests/check.h"

#ifdef LAM_MPI
#error "only mpi_lam.h may define LAM_MPI"
#endif

static void* Attribute(MPI_Comm comm, int key) {
  void* value = NULL;
  int found = 0;
  CHECK_OK(MPI_Comm_get_attr(comm, key, &value, &found));
  CHECK(found);
  return value;
}

static int Number(int key) { return *(int*)Attribute(MPI_COMM_WORLD, key); }

static void HostsAreNumberedFromZero(void) {
  const char* given = getenv("MPID_VIRTUAL_NODES");
  const int hosts = given ? atoi(given) : 1;
  CHECK(Number(IMPI_CLIENT_SIZE) == 1 && Number(IMPI_CLIENT_COLOR) == 0);
  CHECK_EQ(Number(IMPI_HOST_SIZE), hosts);
  CHECK_EQ(Number(LAM_UNIVERSE_NNODES), hosts);
  CHECK_EQ(Number(LAM_UNIVERSE_NCPUS), Number(MPI_UNIVERSE_SIZE));
  const int color = Number(IMPI_HOST_COLOR);
  CHECK(color >= 0 && color < hosts);
  MPI_Comm by_color = MPI_COMM_NULL;
  MPI_Comm by_memory = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, color, 0, &by_color);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &by_memory);
  int comparison = MPI_UNEQUAL;
  MPI_Comm_compare(by_color, by_memory, &comparison);
  CHECK_EQ(comparison, MPI_CONGRUENT);
  MPI_Comm_free(&by_color);
  MPI_Comm_free(&by_memory);
}

static void CollectivesDescribeThemselves(void) {
  // LAM's programs ask for a module in this way. There is one, so it stays.
  CHECK_OK(MPI_Comm_set_attr(MPI_COMM_WORLD, LAM_MPI_SSI_COLL, "smp"));
  CHECK(strcmp(Attribute(MPI_COMM_WORLD, LAM_MPI_SSI_COLL), "mpid") == 0);
  CHECK_EQ(Number(LAM_MPI_SSI_COLL_ASSOCIATIVE), 1);
  CHECK(Number(LAM_MPI_SSI_COLL_CROSSOVER) >= 2);
  CHECK(Number(LAM_MPI_SSI_COLL_REDUCE_CROSSOVER) >= 1024);
  CHECK_EQ(Number(LAM_MPI_SSI_COLL_SHMEM_NUM_SEGMENTS), 2);
  CHECK_EQ(Number(LAM_MPI_SSI_COLL_SHMEM_MESSAGE_POOL_SIZE), 2 * 3 * 1024);
  CHECK_CLASS(MPI_Comm_set_attr(MPI_COMM_WORLD, IMPI_HOST_SIZE, NULL), MPI_ERR_KEYVAL);
}

static void ErrorClassesAreTheirOwn(void) {
  const int classes[] = {MPI_ERR_LOCALDEAD,  MPI_ERR_REMOTEDEAD,  MPI_ERR_EPOCH, MPI_ERR_FLAGS,
                         MPI_ERR_TYPENOTSUP, MPI_ERR_SYSRESOURCE, MPI_ERR_VALUE, MPI_ERR_UNKNOWN};
  enum { kCount = sizeof classes / sizeof *classes };
  static char texts[kCount][MPI_MAX_ERROR_STRING];
  for (int i = 0; i < kCount; ++i) {
    CHECK_EQ(ErrorClass(classes[i]), classes[i]);
    int length = 0;
    CHECK_OK(MPI_Error_string(classes[i], texts[i], &length));
    CHECK(length > 0);
    for (int j = 0; j < i; ++j) CHECK(strcmp(texts[i], texts[j]) != 0);
  }
}

static void ReservedValuesAreNoRanksOrTags(void) {
  CHECK_CLASS(MPI_Probe(MPI_CANCEL_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK);
  CHECK_CLASS(MPI_Probe(0, MPI_GER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG);
  CHECK_CLASS(MPI_Probe(0, MPI_MERGE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG);
  CHECK_EQ(MPI_MAX_NAME_LEN, MPI_MAX_PORT_NAME);
}

static void FreedMemoryCanBeSentAgain(void) {
  enum { kBytes = 1 << 20 };
  for (char fill = 1; fill <= 2; ++fill) {
    char* data = malloc(kBytes);
    memset(data, RankIn(MPI_COMM_WORLD) == 0 ? fill : 0, kBytes);
    MPI_Bcast(data, kBytes, MPI_CHAR, 0, MPI_COMM_WORLD);
    lam_handle_free(data, kBytes);
    CHECK(data[0] == fill && data[kBytes - 1] == fill);
    free(data);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  HostsAreNumberedFromZero();
  CollectivesDescribeThemselves();
  ErrorClassesAreTheirOwn();
  ReservedValuesAreNoRanksOrTags();
  FreedMemoryCanBeSentAgain();
  int commutes = 0;
  CHECK_OK(MPI_Op_commute(MPI_SUM, &commutes));
  CHECK(commutes);
  CHECK_OK(MPIL_Trace_off());
  CHECK_OK(MPIL_Trace_on());
  CHECK_OK(XMPI_Buoy("nobody looks"));
  CHECK_OK(XMPI_Coloroff());
  CHECK_CLASS(XMPI_Buoy(NULL), MPI_ERR_ARG);
  CHECK_CLASS(XMPI_Coloron(0, -1, 0), MPI_ERR_ARG);
  MPI_Finalize();
  return 0;
}
