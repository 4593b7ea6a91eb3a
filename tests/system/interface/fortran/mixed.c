// The C half of mixed.f90: a profiling tool, and checks of what Fortran hands over.
#include <string.h>

#include "tests/check.h"

int c_barriers, c_sends, c_attributes_set, c_types_committed;

int MPI_Barrier(MPI_Comm comm) {
  ++c_barriers;
  return PMPI_Barrier(comm);
}

int MPI_Send(const void* buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  ++c_sends;
  return PMPI_Send(buf, count, type, dest, tag, comm);
}

int MPI_Comm_set_attr(MPI_Comm comm, int key, void* value) {
  ++c_attributes_set;
  return PMPI_Comm_set_attr(comm, key, value);
}

int MPI_Type_commit(MPI_Datatype* type) {
  ++c_types_committed;
  return PMPI_Type_commit(type);
}

void CheckHandles(const MPI_Fint* comm, const MPI_Fint* file, const MPI_Fint* status,
                  const MPI_Fint* ignore, const MPI_F08_status* f08_ignore) {
  char name[MPI_MAX_OBJECT_NAME];
  int number = 0;
  MPI_Comm_get_name(MPI_Comm_f2c(*comm), name, &number);
  CHECK_EQ(strcmp(name, "shared"), 0);
  MPI_File_get_amode(MPI_File_f2c(*file), &number);
  CHECK_EQ(number, MPI_MODE_RDONLY);
  MPI_Status converted;
  MPI_Status_f2c(status, &converted);
  MPI_Get_count(&converted, MPI_INTEGER, &number);
  CHECK_EQ(number, 3);
  CHECK_EQ(converted.MPI_TAG, 8);
  CHECK(ignore == MPI_F_STATUS_IGNORE);
  CHECK(f08_ignore == MPI_F08_STATUS_IGNORE);
}

static int target;

void MakeAttribute(int* key, MPI_Aint* address) {
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, NULL);
  PMPI_Comm_set_attr(MPI_COMM_SELF, *key, &target);
  *address = (MPI_Aint)&target;
}

// C sees Fortran's attribute as the address of an integer.
void CheckAttribute(const MPI_Fint* comm, const int* key, const MPI_Aint* value) {
  MPI_Aint* found = NULL;
  int flag = 0;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &found, &flag);
  CHECK(flag);
  CHECK_EQ(*found, *value);
}

// By a key that has Fortran's MPI_COMM_DUP_FN.
void CheckAddressIsCopied(const int* key) {
  MPI_Comm copy;
  int* found = NULL;
  int flag = 0;
  MPI_Comm_set_attr(MPI_COMM_SELF, *key, &target);
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  MPI_Comm_get_attr(copy, *key, &found, &flag);
  CHECK(flag && found == &target);
}
