// No atomics: each thread adds its points to a private copy of the sums, and the copies are merged.
// A copy has k rows of d sums and a count. Copies are interleaved, so neighbours' accesses
// coalesce.
#include "parts/label.cuh"
#include "parts/means.cuh"

extern "C" __global__ void accumulate(const float* __restrict__ points, const int* labels,
                                      double* __restrict__ replicas, int copies, int n) {
  const int copy = blockIdx.x * blockDim.x + threadIdx.x;
  if (copy >= copies) return;
  for (int i = copy; i < n; i += copies) {
    double* own = replicas + labels[i] * (D + 1) * copies + copy;
    for (int j = 0; j < D; ++j) own[j * copies] += points[i * D + j];
    own[D * copies] += 1;
  }
}

// A warp merges and clears the copies of one sum or count.
extern "C" __global__ void merge(double* replicas, double* sums, int* counts, int copies, int d) {
  double total = 0;
  for (int copy = threadIdx.x; copy < copies; copy += 32) {
    total += replicas[blockIdx.x * copies + copy];
    replicas[blockIdx.x * copies + copy] = 0;
  }
  for (int lanes = 16; lanes; lanes /= 2) total += __shfl_down_sync(~0u, total, lanes);
  const int c = blockIdx.x / (d + 1), j = blockIdx.x % (d + 1);
  if (threadIdx.x == 0 && j < d) sums[c * d + j] = total;
  if (threadIdx.x == 0 && j == d) counts[c] = total;
}

extern "C" __global__ void clear(double* replicas, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) replicas[i] = 0;
}
