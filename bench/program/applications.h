// The kernels of applications.c that have a file of their own. Each solves a problem of a fixed
// size on any number of ranks that divides it, and compares the result with the exact one.
#pragma once

#include <stddef.h>

double Stencil(size_t unused);
double ConjugateGradients(size_t unused);
double Fft(size_t unused);
