// Between Fortran's strings, which are padded with blanks, and C's. Each object here lives for one
// call, as a temporary in its list of arguments.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "clientlib/mpi.h"

namespace mpid::fortran {

// Without the blanks at its end.
std::string Name(const char* text, size_t length);
// Without those at either end.
std::string Text(const char* text, size_t length);

// Room for any string that C stores. If it does store one, that goes to `text` in the end.
class TextOutput {
 public:
  TextOutput(char* text, size_t length);
  TextOutput(const TextOutput&) = delete;
  TextOutput& operator=(const TextOutput&) = delete;
  ~TextOutput();

  char* data() { return room_.data(); }

 private:
  char* text_;
  size_t length_;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> room_;
};

// The size that C needs for `length` characters. Zero asks for the length alone in both languages.
int RoomForText(int length);
// Makes the length of a C string that of the part that fitted.
void Limit(int& stored, size_t length);

// The commands or arguments of a spawn. They are read only at the root, and are null elsewhere.
class TextList {
 public:
  TextList(int root, MPI_Comm comm);
  ~TextList();

  char** Counted(const char* texts, size_t length, int count);
  // A blank string ends the list.
  char** Terminated(const char* texts, size_t length);
  // Each of the `count` rows is such a list.
  char*** Table(const char* texts, size_t length, int count);

 private:
  void AddRow(const char* texts, size_t length, size_t stride);
  char*** Pointers();

  bool at_root_ = false;
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::vector<char*>> words_;
  std::vector<char**> lists_;
};

}  // namespace mpid::fortran
