// What a program can ask about the library and about how it was started.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "clientlib/core/info.h"

namespace mpid::lib {

double Wtime();
double Wtick();

// The value of a predefined attribute of communicators, unless it is not set. kHost and kIo give
// ranks.
std::optional<int> PredefinedAttribute(NamedKeyval key);

// The part of MPI_INFO_ENV that is known without joining the job.
void DescribeProcess(Info& info);

// "MPI_THREAD_SINGLE" and the like.
std::string_view NameOf(ThreadLevel level);

// The sizes and values of gfortran's default kinds, which the Fortran datatypes have.
RefPtr<Info> AbiGetFortranInfo();
void AbiGetFortranBooleans(int size, void* true_value, void* false_value);
[[noreturn]] void RefuseFortranSettings();

}  // namespace mpid::lib
