// MPI_Pack and its relatives (MPI 5.0, sections 5.2 and 5.3). The native packed form is the data
// alone, with no header, and is what a message holds.
#pragma once

#include <cstdint>
#include <string_view>

#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

int64_t PackSize(int64_t count, const Datatype& type);
// These move `position` on, and throw if the data does not lie within the packed buffer's `size`.
void Pack(const void* in, int64_t count, const Datatype& type, void* out, int64_t size,
          int64_t& position);
void Unpack(const void* in, int64_t size, int64_t& position, void* out, int64_t count,
            const Datatype& type);

// `representation` must be "external32".
int64_t PackExternalSize(std::string_view representation, int64_t count, const Datatype& type);
void PackExternal(std::string_view representation, const void* in, int64_t count,
                  const Datatype& type, void* out, int64_t size, int64_t& position);
void UnpackExternal(std::string_view representation, const void* in, int64_t size,
                    int64_t& position, void* out, int64_t count, const Datatype& type);

}  // namespace mpid::lib
