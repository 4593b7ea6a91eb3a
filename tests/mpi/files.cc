// Opening, sizes, file pointers, atomic mode, hints and errors of files.
// ranks: 3
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "file_checks.h"

namespace {

const MPI_Comm kWorld = MPI_COMM_WORLD;
int rank = 0;
int size = 0;

int OpenError(const char* name, int amode) {
  auto* file = reinterpret_cast<MPI_File>(8);
  const int code = MPI_File_open(kWorld, name, amode, MPI_INFO_NULL, &file);
  CHECK(file == MPI_FILE_NULL);
  return code;
}

void RefusalsHaveTheirClassesOnEveryRank() {
  const int code = OpenError("no such file", MPI_MODE_RDONLY);
  CHECK_CLASS(code, MPI_ERR_NO_SUCH_FILE);
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  CHECK_OK(MPI_Error_string(code, text, &length));
  CHECK(strstr(text, "'no such file'") != nullptr);
  CHECK_CLASS(MPI_File_delete("no such file", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
  CHECK_CLASS(OpenError(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
  CHECK_CLASS(OpenError(std::string(5000, 'x').c_str(), kScratch), MPI_ERR_BAD_FILE);
  CHECK_CLASS(OpenError("a", MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
  CHECK_CLASS(OpenError("a", MPI_MODE_RDONLY | MPI_MODE_RDWR), MPI_ERR_AMODE);

  MPI_File file = Open("ufs:a", kScratch | MPI_MODE_EXCL);
  CHECK_CLASS(OpenError("a", kScratch | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
  CHECK_CLASS(OpenError(rank == 2 ? "b" : "a", MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE);
  CHECK_CLASS(OpenError("a", rank == 1 ? MPI_MODE_RDONLY : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
  CHECK_CLASS(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
  CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
  MPI_Status status;
  CHECK_CLASS(MPI_File_write_at(file, -1, text, 1, MPI_CHAR, &status), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_write_at(file, INT64_MAX, text, 2, MPI_CHAR, &status), MPI_ERR_ARG);
  CHECK_CLASS(MPI_File_read_all_end(file, text, &status), MPI_ERR_IO);
  MPI_Datatype backwards = Vector(2, 1, -2, MPI_INT);
  CHECK_CLASS(
      MPI_File_set_view(file, 0, MPI_INT, rank == 1 ? backwards : MPI_INT, "native", MPI_INFO_NULL),
      MPI_ERR_IO);
  CHECK_OK(MPI_Type_free(&backwards));
  CHECK_CLASS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "unknown", MPI_INFO_NULL),
              MPI_ERR_UNSUPPORTED_DATAREP);
  SetView(file, 0, MPI_INT, MPI_INT);
  CHECK_CLASS(MPI_File_write(file, text, 3, MPI_CHAR, &status), MPI_ERR_TYPE);

  MPI_File other = Open("a", MPI_MODE_RDONLY);
  CHECK_CLASS(MPI_File_write_all(other, text, 1, MPI_CHAR, &status), MPI_ERR_READ_ONLY);
  CHECK_OK(MPI_File_close(&other));
  other = Open("a", MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  CHECK_CLASS(MPI_File_read_shared(other, text, 1, MPI_CHAR, &status), MPI_ERR_ACCESS);
  CHECK_CLASS(MPI_File_write(other, text, 1, MPI_CHAR, &status), MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_File stale = other;
  CHECK_OK(MPI_File_close(&other));
  CHECK_CLASS(MPI_File_sync(stale), MPI_ERR_FILE);
  CHECK_CLASS(MPI_File_sync(other), MPI_ERR_FILE);
  CHECK_CLASS(MPI_File_sync(reinterpret_cast<MPI_File>(text)), MPI_ERR_FILE);
  CHECK_OK(MPI_File_close(&file));
  CHECK(access("a", F_OK) != 0);
  CHECK_OK(MPI_Barrier(kWorld));
}

MPI_File handled_file;
int handled_code;

void Handler(MPI_File* file, int* code, ...) {
  handled_file = *file;
  handled_code = *code;
}

void NewFilesTakeTheHandlerOfTheNullFile() {
  MPI_Errhandler handler;
  CHECK_OK(MPI_File_create_errhandler(Handler, &handler));
  CHECK_OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  MPI_File file = handled_file = Open("a");
  CHECK_CLASS(OpenError("b", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
  CHECK(handled_file == MPI_FILE_NULL && handled_code == MPI_ERR_NO_SUCH_FILE);
  CHECK_OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
  CHECK_OK(MPI_File_call_errhandler(file, MPI_ERR_QUOTA));
  CHECK(handled_file == file && handled_code == MPI_ERR_QUOTA);
  MPI_Errhandler found;
  CHECK_OK(MPI_File_get_errhandler(file, &found));
  CHECK_EQ(found, handler);
  CHECK_OK(MPI_Errhandler_free(&found));
  CHECK_OK(MPI_Errhandler_free(&handler));
  CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file && MPI_File_fromint(MPI_File_toint(file)) == file);
  CHECK_OK(MPI_File_close(&file));
}

std::string HintOf(MPI_File file, const char* key) {
  MPI_Info info;
  CHECK_OK(MPI_File_get_info(file, &info));
  char value[MPI_MAX_INFO_VAL + 1] = "none";
  int found = 0;
  CHECK_OK(MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found));
  CHECK_OK(MPI_Info_free(&info));
  return value;
}

void HintsAreTheFirstRanksAndUnknownOnesAreIgnored() {
  MPI_Info info;
  CHECK_OK(MPI_Info_create(&info));
  CHECK_OK(MPI_Info_set(info, "cb_buffer_size", std::to_string(65536 << rank).c_str()));
  CHECK_OK(MPI_Info_set(info, "striping_unit", "8192"));
  CHECK_OK(MPI_Info_set(info, "colour", "blue"));
  CHECK_OK(MPI_Info_set(info, "file_perm", "0600"));
  MPI_File file = Open("nfs:a:b", kScratch, info);
  struct stat status {};
  CHECK(stat("a:b", &status) == 0 && (status.st_mode & 0777) == 0600);
  CHECK(HintOf(file, "cb_buffer_size") == "65536" && HintOf(file, "colour") == "none");
  CHECK(HintOf(file, "cb_nodes") == "1");
  CHECK_OK(MPI_Info_set(info, "striping_unit", "-3"));
  CHECK_OK(MPI_Info_set(info, "romio_cb_write", "disable"));
  CHECK_OK(MPI_File_set_info(file, info));
  CHECK(HintOf(file, "striping_unit") == "8192" && HintOf(file, "romio_cb_write") == "disable");
  int amode = 0;
  CHECK_OK(MPI_File_get_amode(file, &amode));
  CHECK_EQ(amode, kScratch);
  MPI_Group group;
  CHECK_OK(MPI_File_get_group(file, &group));
  int place = -1;
  CHECK_OK(MPI_Group_rank(group, &place));
  CHECK_EQ(place, rank);
  CHECK_OK(MPI_Group_free(&group));
  CHECK_OK(MPI_Info_free(&info));
  CHECK_OK(MPI_File_close(&file));
}

void SizesAndPointersFollowTheView() {
  MPI_File file = Open("a");
  CHECK_OK(MPI_File_write_at_all(file, rank, &"abc"[rank], 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_preallocate(file, 2));
  CHECK_OK(MPI_File_preallocate(file, 5));
  CHECK(Contents("a") == std::string("abc\0\0", 5));
  CHECK_OK(MPI_File_set_size(file, 30));
  CHECK_EQ(Get(MPI_File_get_size, file), 30);

  // Ints at 2, 10, 14, 22, 26 and 34.
  MPI_Datatype spaced = Vector(2, 1, 2, MPI_INT);
  SetView(file, 2, MPI_INT, spaced);
  CHECK_OK(MPI_Type_free(&spaced));
  CHECK_OK(MPI_File_seek(file, -1, MPI_SEEK_END));
  CHECK_EQ(Get(MPI_File_get_position, file), 4);
  CHECK_OK(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
  CHECK_OK(MPI_File_seek_shared(file, -2, MPI_SEEK_CUR));
  CHECK_EQ(Get(MPI_File_get_position_shared, file), 3);
  MPI_Offset displacement = 0;
  MPI_Datatype etype;
  char datarep[MPI_MAX_DATAREP_STRING];
  CHECK_OK(MPI_File_get_view(file, &displacement, &etype, &spaced, datarep));
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  CHECK_OK(MPI_Type_get_extent(spaced, &lower, &extent));
  CHECK(displacement == 2 && etype == MPI_INT && extent == 12 && strcmp(datarep, "native") == 0);
  CHECK_OK(MPI_Type_free(&spaced));

  MPI_File appended = Open("a", MPI_MODE_WRONLY | MPI_MODE_APPEND);
  CHECK_EQ(Get(MPI_File_get_position, appended), 30);
  CHECK_OK(MPI_File_write_ordered(appended, "xyz", rank, MPI_CHAR, MPI_STATUS_IGNORE));
  SetView(appended, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR);
  CHECK_OK(MPI_File_write_ordered_begin(appended, &"123"[rank], 1, MPI_CHAR));
  CHECK_OK(MPI_File_write_ordered_end(appended, nullptr, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_close(&appended));
  CHECK(Contents("a").substr(30) == "xxy123");
  CHECK_OK(MPI_File_close(&file));
}

void TheSharedPointerGivesEachRecordOnePlace() {
  constexpr int kThreads = 2;
  constexpr int kRecords = 40;
  MPI_File file = Open("a");
  SetView(file, 0, MPI_INT, MPI_INT);
  const auto write = [file](int first) {
    for (int record = first; record < first + kRecords; record += 2) {
      const int next = record + 1;
      MPI_Request request;
      CHECK_OK(MPI_File_iwrite_shared(file, &record, 1, MPI_INT, &request));
      CHECK_OK(MPI_File_write_shared(file, &next, 1, MPI_INT, MPI_STATUS_IGNORE));
      CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
  };
  std::thread other(write, (rank * kThreads + 1) * kRecords);
  write(rank * kThreads * kRecords);
  other.join();
  CHECK_OK(MPI_File_sync(file));
  std::vector<int> all(size * kThreads * kRecords);
  CHECK_EQ(Get(MPI_File_get_position_shared, file), all.size());
  CHECK_OK(MPI_File_read_all(file, all.data(), all.size(), MPI_INT, MPI_STATUS_IGNORE));
  CHECK_OK(MPI_File_seek_shared(file, 5, MPI_SEEK_SET));
  int own = -1;
  CHECK_OK(MPI_File_read_ordered(file, &own, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_EQ(own, all[5 + rank]);
  std::sort(all.begin(), all.end());
  for (size_t i = 0; i < all.size(); ++i) CHECK_EQ(all[i], i);
  CHECK_OK(MPI_File_close(&file));
}

void AtomicAccessesNeverMix() {
  constexpr int kCount = 40000;
  MPI_Info info;
  CHECK_OK(MPI_Info_create(&info));
  CHECK_OK(MPI_Info_set(info, "cb_buffer_size", "100000"));
  MPI_File file = Open("a", kScratch, info);
  CHECK_OK(MPI_Info_free(&info));
  MPI_Datatype spaced = Vector(4, 500, 700, MPI_INT);
  SetView(file, 0, MPI_INT, spaced);
  CHECK_OK(MPI_Type_free(&spaced));
  CHECK_OK(MPI_File_set_atomicity(file, 1));
  int atomic = 0;
  CHECK_OK(MPI_File_get_atomicity(file, &atomic));
  CHECK(atomic);
  for (int round = 0; round < 24; ++round) {
    std::vector<int> data(kCount, round * size + rank);
    const auto write = round % 4 == 0 ? MPI_File_write_at_all : MPI_File_write_at;
    CHECK_OK(write(file, 0, data.data(), kCount, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_read_at(file, 0, data.data(), kCount, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_EQ(std::count(data.begin(), data.end(), data[0]), kCount);
  }
  CHECK_OK(MPI_File_close(&file));
}

void CloseWaitsForFreedRequests() {
  const std::string data(300000, static_cast<char>('a' + rank));
  MPI_File file = Open("kept", MPI_MODE_CREATE | MPI_MODE_WRONLY);
  MPI_Request request;
  CHECK_OK(
      MPI_File_iwrite_at(file, rank * data.size(), data.data(), data.size(), MPI_CHAR, &request));
  CHECK_OK(MPI_Request_free(&request));
  CHECK_OK(MPI_File_close(&file));
  CHECK(Contents("kept").substr(rank * data.size(), data.size()) == data);
  if (rank == 0) CHECK_OK(MPI_File_delete("kept", MPI_INFO_NULL));
}

void RomiosVariablesApply() {
  if (RankIn(MPI_COMM_WORLD) == 0) {
    FILE* hints = fopen("site hints", "w");
    fputs("\xef\xbb\xbf cb_buffer_size\t4096\r\n#a b\n\nlonely\ncb_buffer_size 8192\nown 7", hints);
    fclose(hints);
  }
  setenv("ROMIO_HINTS", "site hints", 1);
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "cb_buffer_size", "2048");
  MPI_File file = Open("hinted", kScratch, info);
  CHECK(HintOf(file, "cb_buffer_size") == "4096" && HintOf(file, "own") == "7");
  CHECK(HintOf(file, "#a") == "none" && HintOf(file, "lonely") == "none");
  CHECK_OK(MPI_File_close(&file));
  unsetenv("ROMIO_HINTS");

  CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, "daos:data", kScratch, info, &file), MPI_ERR_IO);
  setenv("ROMIO_FSTYPE_FORCE", "daos:", 1);
  CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, "data", kScratch, info, &file), MPI_ERR_IO);
  setenv("ROMIO_FSTYPE_FORCE", "nfs:", 1);
  file = Open("forced");
  CHECK(HintOf(file, "cb_nodes") == "1");
  // Every node may read what cannot change.
  MPI_File read_only = Open("forced", MPI_MODE_RDONLY);
  unsetenv("ROMIO_FSTYPE_FORCE");
  MPI_File local = Open("forced", MPI_MODE_RDONLY);
  CHECK(HintOf(read_only, "cb_nodes") == HintOf(local, "cb_nodes"));
  CHECK_OK(MPI_File_close(&local));
  CHECK_OK(MPI_File_close(&read_only));
  CHECK_OK(MPI_File_close(&file));
  MPI_Info_free(&info);
}

}  // namespace

int main() {
  int level = 0;
  CHECK_OK(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
  rank = RankIn(kWorld);
  size = SizeOf(kWorld);
  RefusalsHaveTheirClassesOnEveryRank();
  NewFilesTakeTheHandlerOfTheNullFile();
  HintsAreTheFirstRanksAndUnknownOnesAreIgnored();
  SizesAndPointersFollowTheView();
  TheSharedPointerGivesEachRecordOnePlace();
  AtomicAccessesNeverMix();
  CloseWaitsForFreedRequests();
  RomiosVariablesApply();
  CHECK_OK(MPI_Finalize());
}
