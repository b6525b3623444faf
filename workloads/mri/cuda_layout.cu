// A thread owns a voxel. A first kernel packs each sample into one aligned record, with its weight
// multiplied out, so that the loop makes two loads where it made seven.
#include "parts/packed.cuh"

extern "C" __global__ void add(const Sample* packed, const float* voxels, float* sums, int samples,
                               int first, int stop) {
  add_samples<false>(packed, voxels, sums, samples, first, stop);
}
