// Small applications. Each figure is the time of one step.
#include "applications.h"

#include <stdlib.h>

#include "kernel.h"

enum { kBatches = 5, kUnevenSteps = 20, kLightMilliseconds = 1, kHeavyMilliseconds = 4 };

typedef struct {
  double* part;
  double* sum;
  int count, step;
} Model;

// The ranks take turns at having more work. Each sums its last results with the others' meanwhile.
static void UnevenStep(void* state) {
  Model* model = state;
  model->part[0] = model->part[model->count - 1] = ++model->step;
  MPI_Request request;
  MPI_Iallreduce(model->part, model->sum, model->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                 &request);
  BeginOwnWork();
  ComputeMilliseconds(model->step % world_size == world_rank ? kHeavyMilliseconds
                                                             : kLightMilliseconds);
  EndOwnWork();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const double expected = (double)model->step * world_size;
  CheckData(model->sum[0] == expected && model->sum[model->count - 1] == expected);
}

static double Uneven(size_t bytes) {
  const size_t count = bytes / sizeof(double);
  if (count == 0) Fail("this kernel takes 8 bytes or more");
  Model model = {NewDoubles(count), NewDoubles(count), (int)count, 0};
  const double time = TimeWatchedSteps(UnevenStep, &model, kBatches, kUnevenSteps);
  free(model.part);
  free(model.sum);
  return time;
}

const Kernel kApplicationKernels[] = {
    {"stencil", Stencil}, {"cg", ConjugateGradients}, {"fft", Fft}, {"uneven", Uneven}, {NULL},
};
