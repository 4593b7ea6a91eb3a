#include "clientlib/fortran/text.h"

#include <algorithm>
#include <climits>
#include <string_view>

#include "clientlib/fortran/sentinels.h"

namespace mpid::fortran {

std::string Name(const char* text, size_t length) {
  return {text, std::string_view(text, length).find_last_not_of(' ') + 1};
}

std::string Text(const char* text, size_t length) {
  const size_t blanks = std::min(std::string_view(text, length).find_first_not_of(' '), length);
  return Name(text + blanks, length - blanks);
}

TextOutput::TextOutput(char* text, size_t length) : text_(text), length_(length) {
  room_.fill(' ');
}

TextOutput::~TextOutput() {
  const size_t size = std::string_view(room_.data(), room_.size()).find('\0');
  if (size == std::string_view::npos) return;
  std::fill(std::copy_n(room_.data(), std::min(size, length_), text_), text_ + length_, ' ');
}

int RoomForText(int length) { return length > 0 ? std::min(length, INT_MAX - 1) + 1 : length; }

void Limit(int& stored, size_t length) {
  stored = static_cast<int>(std::min<size_t>(stored, length));
}

TextList::TextList(int root, MPI_Comm comm) {
  int rank = 0;
  at_root_ = comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

TextList::~TextList() = default;

char** TextList::Counted(const char* texts, size_t length, int count) {
  if (!at_root_) return nullptr;
  std::vector<std::string>& row = rows_.emplace_back();
  for (int i = 0; i < count; ++i) row.push_back(Text(texts + i * length, length));
  return *Pointers();
}

char** TextList::Terminated(const char* texts, size_t length) {
  if (!at_root_ || IsNoArguments(texts)) return MPI_ARGV_NULL;
  AddRow(texts, length, length);
  return *Pointers();
}

char*** TextList::Table(const char* texts, size_t length, int count) {
  if (!at_root_ || IsNoArguments(texts)) return MPI_ARGVS_NULL;
  for (int i = 0; i < count; ++i) AddRow(texts + i * length, length, count * length);
  return Pointers();
}

void TextList::AddRow(const char* texts, size_t length, size_t stride) {
  std::vector<std::string>& row = rows_.emplace_back();
  for (std::string word; !(word = Text(texts, length)).empty(); texts += stride) {
    row.push_back(word);
  }
}

char*** TextList::Pointers() {
  for (std::vector<std::string>& row : rows_) {
    std::vector<char*>& words = words_.emplace_back();
    for (std::string& word : row) words.push_back(word.data());
    words.push_back(nullptr);
  }
  for (std::vector<char*>& words : words_) lists_.push_back(words.data());
  return lists_.data();
}

}  // namespace mpid::fortran
