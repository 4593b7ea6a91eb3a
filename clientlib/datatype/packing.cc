#include "clientlib/datatype/packing.h"

#include <cinttypes>

#include "clientlib/core/error.h"
#include "clientlib/core/info.h"
#include "ops/datatype/external32.h"
#include "ops/datatype/layout.h"

namespace mpid::lib {
namespace {

int64_t BytesOf(int64_t count, int64_t element_bytes) {
  int64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) {
    Fail(ErrorClass::kCount, "count is %" PRId64 ", and so many elements do not fit in 63 bits",
         count);
  }
  return bytes;
}

// Takes the next `bytes` of a packed buffer.
std::byte* Take(const void* packed, int64_t size, int64_t& position, uint64_t bytes) {
  if (position < 0 || position > size) {
    Fail(ErrorClass::kArg,
         "position is %" PRId64 ", outside the packed buffer of %" PRId64 " bytes", position, size);
  }
  if (bytes > static_cast<uint64_t>(size - position)) {
    Fail(ErrorClass::kTruncate,
         "the data takes %" PRIu64 " bytes, but the packed buffer has %" PRId64 " after position",
         bytes, size - position);
  }
  if (packed == nullptr && bytes > 0) Fail(ErrorClass::kBuffer, "the packed buffer is null");
  std::byte* start = static_cast<std::byte*>(const_cast<void*>(packed)) + position;
  position += static_cast<int64_t>(bytes);
  return start;
}

const ops::Layout& LayoutOf(const ops::Buffer& buffer) {
  static constexpr ops::Layout kBytes{.root = {.stride = 1, .item_bytes = 1}};
  return buffer.layout ? *buffer.layout : kBytes;
}

}  // namespace

int64_t PackSize(int64_t count, const Datatype& type) { return BytesOf(count, type.size()); }

void Pack(const void* in, int64_t count, const Datatype& type, void* out, int64_t size,
          int64_t& position) {
  const ops::Buffer data = type.BufferAt(in, count);
  ops::Pack(LayoutOf(data), data.origin(), 0, data.bytes, Take(out, size, position, data.bytes));
}

void Unpack(const void* in, int64_t size, int64_t& position, void* out, int64_t count,
            const Datatype& type) {
  const ops::Buffer data = type.BufferAt(out, count);
  ops::Unpack(LayoutOf(data), data.origin(), 0, data.bytes, Take(in, size, position, data.bytes));
}

int64_t PackExternalSize(std::string_view representation, int64_t count, const Datatype& type) {
  if (!EqualIgnoringCase(representation, "external32")) {
    Fail(ErrorClass::kUnsupportedDatarep, "datarep must be \"external32\"");
  }
  return BytesOf(count, static_cast<int64_t>(type.map().signature().external_size()));
}

void PackExternal(std::string_view representation, const void* in, int64_t count,
                  const Datatype& type, void* out, int64_t size, int64_t& position) {
  const ops::Buffer data = type.BufferAt(in, count);
  ops::PackExternal32(LayoutOf(data), type.map().signature(), data.origin(), data.bytes,
                      Take(out, size, position, PackExternalSize(representation, count, type)));
}

void UnpackExternal(std::string_view representation, const void* in, int64_t size,
                    int64_t& position, void* out, int64_t count, const Datatype& type) {
  const ops::Buffer data = type.BufferAt(out, count);
  ops::UnpackExternal32(LayoutOf(data), type.map().signature(), data.origin(), data.bytes,
                        Take(in, size, position, PackExternalSize(representation, count, type)));
}

}  // namespace mpid::lib
