// A thread owns a voxel, and a launch takes as many samples as fit in constant memory. Its cache
// broadcasts one address to a warp, and feeds the arithmetic without using the load units. But
// that cache is tiny, so large blocks go in step: warps that drift apart evict each other's
// samples.
#include "parts/packed.cuh"

__constant__ Sample batch[BATCH];

extern "C" __global__ void add(const float* voxels, float* sums, int samples, int first, int stop) {
  add_samples<false, 32>(batch, voxels, sums, samples, first, stop);
}
