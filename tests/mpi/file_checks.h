// What the tests of files share.
#pragma once

#include <string>

#include "tests/check.h"

constexpr int kScratch = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;

inline MPI_File Open(const char* name, int amode = kScratch, MPI_Info info = MPI_INFO_NULL) {
  MPI_File file = MPI_FILE_NULL;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, name, amode, info, &file));
  return file;
}

inline void SetView(MPI_File file, MPI_Offset displacement, MPI_Datatype etype,
                    MPI_Datatype filetype, const char* datarep = "native") {
  CHECK_OK(MPI_File_set_view(file, displacement, etype, filetype, datarep, MPI_INFO_NULL));
}

// Calls one of the functions that give an offset.
inline MPI_Offset Get(int (*function)(MPI_File, MPI_Offset*), MPI_File file) {
  MPI_Offset offset = -1;
  CHECK_OK(function(file, &offset));
  return offset;
}

inline int ElementsIn(const MPI_Status& status, MPI_Datatype type) {
  int elements = -1;
  CHECK_OK(MPI_Get_elements(&status, type, &elements));
  return elements;
}

inline MPI_Datatype Committed(MPI_Datatype type) {
  CHECK_OK(MPI_Type_commit(&type));
  return type;
}

inline MPI_Datatype Vector(int count, int length, int stride, MPI_Datatype old) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  CHECK_OK(MPI_Type_vector(count, length, stride, old, &type));
  return Committed(type);
}

// Read without MPI, once all ranks are here, and before any goes on.
inline std::string Contents(const char* name) {
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  FILE* stream = fopen(name, "rb");
  CHECK(stream != nullptr);
  std::string text;
  for (int byte = 0; (byte = getc(stream)) != EOF;) text += static_cast<char>(byte);
  fclose(stream);
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  return text;
}
