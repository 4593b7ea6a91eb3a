// Random views, memory layouts, hints and forms of access, against a file modelled as an array of
// bytes. All ranks draw the same numbers, so each knows what every other does.
// ranks: 1 4
#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "tests/check.h"

namespace {

using Bytes = std::vector<unsigned char>;

constexpr char kName[] = "random.dat";
uint64_t seed = 4;
int rank = 0;
int size = 0;

int Between(int low, int high) { return low + RandomBelow(&seed, high - low + 1); }

// Runs of bytes that repeat an extent apart.
struct Pattern {
  size_t PlaceOf(size_t position) const {
    return position / places.size() * extent + places[position % places.size()];
  }
  void Add(int start, int length) {
    starts.push_back(start);
    lengths.push_back(length);
    for (int i = 0; i < length; ++i) places.push_back(start + i);
  }
  MPI_Datatype MakeType() const {
    MPI_Datatype blocks;
    MPI_Datatype type;
    CHECK_OK(MPI_Type_indexed(starts.size(), lengths.data(), starts.data(), MPI_BYTE, &blocks));
    CHECK_OK(MPI_Type_create_resized(blocks, 0, extent, &type));
    CHECK_OK(MPI_Type_free(&blocks));
    CHECK_OK(MPI_Type_commit(&type));
    return type;
  }

  std::vector<int> starts;
  std::vector<int> lengths;
  std::vector<int> places;
  int extent = 0;
};

// Deals the runs of a tile to so many owners and to nobody. With `overlap`, runs may go back.
std::vector<Pattern> Deal(int owners, int longest, bool overlap) {
  std::vector<Pattern> patterns(owners);
  const bool holes = Between(0, 1) == 0;
  int start = 0;
  int end = 0;
  const int first_owner = Between(0, owners - 1);
  for (int run = 0, runs = owners + Between(0, 1) * Between(0, 40); run < runs; ++run) {
    start = overlap && Between(0, 3) == 0 ? Between(start, end) : end;
    if (holes && Between(0, 2) == 0) start += Between(1, longest);
    const int length = Between(1, longest);
    patterns[run < owners ? (first_owner + run) % owners : Between(0, owners - 1)].Add(start,
                                                                                       length);
    end = start + length;
  }
  const int extent = overlap ? Between(1, end + 9) : end + (holes ? Between(0, 9) : 0);
  for (Pattern& pattern : patterns) pattern.extent = extent;
  return patterns;
}

// One run for each owner, in an order of its own.
std::vector<Pattern> DealSlabs(int owners, int length) {
  std::vector<Pattern> patterns(owners);
  const int first_owner = Between(0, owners - 1);
  for (int run = 0; run < owners; ++run) {
    Pattern& pattern = patterns[(first_owner + run) % owners];
    pattern.Add(run * length, length);
    pattern.extent = owners * length;
  }
  return patterns;
}

MPI_Info RandomHints() {
  const char* const modes[] = {"automatic", "enable", "disable"};
  const int buffers[] = {1024, 5000, 70000, 1 << 24};
  const int stripes[] = {1, 700, 4096, 100000};
  MPI_Info info;
  CHECK_OK(MPI_Info_create(&info));
  CHECK_OK(MPI_Info_set(info, "cb_buffer_size", std::to_string(buffers[Between(0, 3)]).c_str()));
  CHECK_OK(MPI_Info_set(info, "striping_unit", std::to_string(stripes[Between(0, 3)]).c_str()));
  CHECK_OK(MPI_Info_set(info, "cb_nodes", std::to_string(Between(1, 3)).c_str()));
  CHECK_OK(MPI_Info_set(info, "romio_cb_read", modes[Between(0, 2)]));
  CHECK_OK(MPI_Info_set(info, "romio_cb_write", modes[Between(0, 2)]));
  return info;
}

struct Call {
  MPI_File file;
  MPI_Offset at;
  void* data;
  int count;
  MPI_Datatype type;
};

constexpr int kForms = 10;

void Write(int form, const Call& c, MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  // clang-format off
  switch (form) {
    case 0: return CHECK_OK(MPI_File_write_at(c.file, c.at, c.data, c.count, c.type, status));
    case 1: return CHECK_OK(MPI_File_write_at_all_c(c.file, c.at, c.data, c.count, c.type, status));
    case 2: return CHECK_OK(MPI_File_write_c(c.file, c.data, c.count, c.type, status));
    case 3: return CHECK_OK(MPI_File_write_all(c.file, c.data, c.count, c.type, status));
    case 4: CHECK_OK(MPI_File_iwrite_at(c.file, c.at, c.data, c.count, c.type, &request)); break;
    case 5: CHECK_OK(MPI_File_iwrite_at_all(c.file, c.at, c.data, c.count, c.type, &request)); break;
    case 6: CHECK_OK(MPI_File_iwrite(c.file, c.data, c.count, c.type, &request)); break;
    case 7: CHECK_OK(MPI_File_iwrite_all(c.file, c.data, c.count, c.type, &request)); break;
    case 8: CHECK_OK(MPI_File_write_all_begin(c.file, c.data, c.count, c.type));
            return CHECK_OK(MPI_File_write_all_end(c.file, c.data, status));
    default: CHECK_OK(MPI_File_write_at_all_begin(c.file, c.at, c.data, c.count, c.type));
            return CHECK_OK(MPI_File_write_at_all_end(c.file, c.data, status));
  }
  // clang-format on
  CHECK_OK(MPI_Wait(&request, status));
}

void Read(int form, const Call& c, MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  // clang-format off
  switch (form) {
    case 0: return CHECK_OK(MPI_File_read_at_c(c.file, c.at, c.data, c.count, c.type, status));
    case 1: return CHECK_OK(MPI_File_read_at_all(c.file, c.at, c.data, c.count, c.type, status));
    case 2: return CHECK_OK(MPI_File_read(c.file, c.data, c.count, c.type, status));
    case 3: return CHECK_OK(MPI_File_read_all_c(c.file, c.data, c.count, c.type, status));
    case 4: CHECK_OK(MPI_File_iread_at(c.file, c.at, c.data, c.count, c.type, &request)); break;
    case 5: CHECK_OK(MPI_File_iread_at_all(c.file, c.at, c.data, c.count, c.type, &request)); break;
    case 6: CHECK_OK(MPI_File_iread(c.file, c.data, c.count, c.type, &request)); break;
    case 7: CHECK_OK(MPI_File_iread_all(c.file, c.data, c.count, c.type, &request)); break;
    case 8: CHECK_OK(MPI_File_read_all_begin(c.file, c.data, c.count, c.type));
            return CHECK_OK(MPI_File_read_all_end(c.file, c.data, status));
    default: CHECK_OK(MPI_File_read_at_all_begin(c.file, c.at, c.data, c.count, c.type));
            return CHECK_OK(MPI_File_read_at_all_end(c.file, c.data, status));
  }
  // clang-format on
  CHECK_OK(MPI_Wait(&request, status));
}

unsigned char Content(int round, int writer, size_t place) {
  return static_cast<unsigned char>(1 + (place * 7 + place / 251 + writer * 61 + round) % 255);
}

enum class Deed { kWrite, kRead, kReadOverlapping };

// Every rank accesses the file once, through a new view.
void Round(MPI_File file, int round, Deed deed, Bytes& model) {
  const int longest = Between(0, 2) == 0 ? 9 : Between(0, 1) == 0 ? 300 : 30000;
  const bool overlap = deed == Deed::kReadOverlapping;
  const bool slabs = !overlap && round % 4 == 3;
  const std::vector<Pattern> views =
      slabs ? DealSlabs(size, 3 * longest) : Deal(size, longest, overlap);
  const int displacement = Between(0, 5000);
  const int form = Between(0, kForms - 1);
  MPI_Info hints = RandomHints();
  MPI_Datatype filetype = views[rank].MakeType();
  CHECK_OK(MPI_File_set_view(file, displacement, MPI_BYTE, filetype, "native", hints));
  CHECK_OK(MPI_File_set_atomicity(file, Between(0, 5) == 0));
  CHECK_OK(MPI_Type_free(&filetype));
  CHECK_OK(MPI_Info_free(&hints));

  for (int owner = 0; owner < size; ++owner) {
    const int tile = views[owner].places.size();
    // An access then stays within its slab.
    const int most =
        slabs ? 2 * longest : std::min(tile * (1 + longest * 100 / views[owner].extent), 100000);
    const Pattern memory = Deal(1, std::min(1 + most / 40, Between(0, 1) == 0 ? 5 : 200), false)[0];
    const int count = Between(0, 7) == 0 ? 0 : Between(0, most / memory.places.size());
    const size_t bytes = count * memory.places.size();
    const size_t at = Between(0, most / 2);
    const auto offset_of = [&](size_t i) { return displacement + views[owner].PlaceOf(at + i); };
    for (size_t i = 0; i < bytes && deed == Deed::kWrite; ++i) {
      model.resize(std::max(model.size(), offset_of(i) + 1));
      model[offset_of(i)] = Content(round, owner, memory.PlaceOf(i));
    }
    if (owner != rank) continue;

    Bytes data(count * memory.extent + 1);
    for (size_t i = 0; i < data.size(); ++i) data[i] = Content(round, rank, i);
    Bytes expected = data;
    size_t moved = deed == Deed::kWrite ? bytes : 0;
    while (moved < bytes && offset_of(moved) < model.size()) ++moved;
    Call call{file, static_cast<MPI_Offset>(at), data.data(), count, memory.MakeType()};
    // Where runs do not ascend, the end of the file could cut the data in several places.
    if (overlap) {
      call.count = moved / memory.places.size();
      moved = call.count * memory.places.size();
    }
    for (size_t i = 0; i < moved && deed != Deed::kWrite; ++i) {
      expected[memory.PlaceOf(i)] = model[offset_of(i)];
    }
    CHECK_OK(MPI_File_seek(file, call.at, MPI_SEEK_SET));
    MPI_Status status;
    if (round % 3 == 0) {
      CHECK_OK(MPI_Alloc_mem(data.size(), MPI_INFO_NULL, &call.data));
      memcpy(call.data, data.data(), data.size());
    }
    (deed == Deed::kWrite ? Write : Read)(form, call, &status);
    if (round % 3 == 0) {
      memcpy(data.data(), call.data, data.size());
      CHECK_OK(MPI_Free_mem(call.data));
    }
    int elements = -1;
    CHECK_OK(MPI_Get_elements(&status, call.type, &elements));
    CHECK_EQ(elements, moved);
    if (data != expected) FAIL("round %d: the buffer is wrong after form %d", round, form);
    MPI_Offset byte = -1;
    CHECK_OK(MPI_File_get_byte_offset(file, call.at, &byte));
    CHECK_EQ(byte, offset_of(0));
    CHECK_OK(MPI_Type_free(&call.type));
  }
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
}

void CompareWithFile(int round, const Bytes& model) {
  if (rank != round % size) return;
  Bytes found(model.size() + 1);
  FILE* stream = fopen(kName, "rb");
  CHECK(stream != nullptr);
  found.resize(fread(found.data(), 1, found.size(), stream));
  fclose(stream);
  if (found != model) FAIL("round %d: the file differs from the model", round);
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  rank = RankIn(MPI_COMM_WORLD);
  size = SizeOf(MPI_COMM_WORLD);
  MPI_File file;
  MPI_File read_only;
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, kName,
                         MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                         &file));
  CHECK_OK(MPI_File_open(MPI_COMM_WORLD, kName, MPI_MODE_RDONLY, MPI_INFO_NULL, &read_only));
  Bytes model;
  for (int round = 0; round < 160; ++round) {
    Round(file, round, Deed::kWrite, model);
    CompareWithFile(round, model);
    Round(file, round, Deed::kRead, model);
    Round(read_only, round, Deed::kReadOverlapping, model);
    if (Between(0, 3) == 0) {
      model.resize(Between(0, 20000));
      CHECK_OK(MPI_File_set_size(file, model.size()));
    }
  }
  CHECK_OK(MPI_File_close(&read_only));
  CHECK_OK(MPI_File_close(&file));
  CHECK_OK(MPI_Finalize());
}
