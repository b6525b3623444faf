// A thread owns a voxel, with the samples in constant memory. The special function units give a
// sine and a cosine in three instructions, where sincosf reduces the angle and sums two series.
#include "parts/packed.cuh"

__constant__ Sample batch[BATCH];

extern "C" __global__ void add(const float* voxels, float* sums, int samples, int first, int stop) {
  add_samples<true, 32>(batch, voxels, sums, samples, first, stop);
}
