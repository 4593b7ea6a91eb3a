# A user's project, which knows nothing of mpid. LANGUAGES lists some of C, CXX and Fortran.
cmake_minimum_required(VERSION 3.16)
project(sum ${LANGUAGES})
find_package(MPI REQUIRED)

configure_file(sum.c sum.cc COPYONLY)
set(source_C sum.c)
set(source_CXX sum.cc)
set(source_Fortran sum.f90)

foreach(language IN LISTS LANGUAGES)
  add_executable(sum_${language} ${source_${language}})
  target_link_libraries(sum_${language} MPI::MPI_${language})
endforeach()
