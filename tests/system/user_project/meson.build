# A user's project, which knows nothing of mpid.
project('sum', 'c', 'cpp', 'fortran')

sources = {
  'c': 'sum.c',
  'cpp': configure_file(input: 'sum.c', output: 'sum.cc', copy: true),
  'fortran': 'sum.f90',
}
foreach language, source : sources
  executable('sum_' + language, source, dependencies: dependency('mpi', language: language))
endforeach
