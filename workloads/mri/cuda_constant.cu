// A thread owns a voxel, and a launch takes as many samples as fit in constant memory. Its cache
// broadcasts one address to a warp, and feeds the arithmetic without using the load units.
#include "packed.cuh"

__constant__ Sample batch[BATCH];

extern "C" __global__ void add(const float* voxels, float* sums, int samples, int first, int stop) {
  add_samples<false>(batch, voxels, sums, samples, first, stop);
}
