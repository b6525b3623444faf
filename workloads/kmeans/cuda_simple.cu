// A thread labels one point. Then a thread adds up one column of one slab of rows, into sums that
// no other thread touches, so no atomics are needed. The sums are doubles, since a float stops
// growing long before a million points are added. D, the number of columns, is a constant.
#include "parts/nearest.cuh"

extern "C" __global__ void begin(const float* start, float* centres, double* sums, int* changed,
                                 double* inertia, int cells, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < k * D) centres[at] = start[at];
  if (at < cells) sums[at] = 0;
  if (at == 0) *changed = 0;
  if (at == 0) *inertia = 0;
}

extern "C" __global__ void label(const float* points, const float* centres, int* labels,
                                 int* changed, int mark, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const int best = nearest(points + i * D, centres, D, k);
  if (mark && labels[i] != best) *changed = mark;
  labels[i] = best;
}

// Column D counts the points.
extern "C" __global__ void accumulate(const float* points, const int* labels, double* sums,
                                      int slabs, int n, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const int slab = at / (D + 1), j = at % (D + 1), rows = (n + slabs - 1) / slabs;
  if (slab >= slabs) return;
  for (int i = slab * rows; i < min((slab + 1) * rows, n); ++i) {
    sums[(slab * k + labels[i]) * (D + 1) + j] += j < D ? points[i * D + j] : 1.0f;
  }
}

// A thread adds up one sum over all slabs, and clears it for the next pass.
extern "C" __global__ void merge(double* sums, double* totals, int slabs, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, cells = k * (D + 1);
  if (at >= cells) return;
  double total = 0;
  for (int slab = 0; slab < slabs; ++slab) {
    total += sums[slab * cells + at];
    sums[slab * cells + at] = 0;
  }
  totals[at] = total;
}

extern "C" __global__ void update(float* centres, float* chosen_by, int* sizes,
                                  const double* totals, int k) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  const int c = at / D, j = at % D;
  if (c >= k) return;
  const double count = totals[c * (D + 1) + D];
  chosen_by[at] = centres[at];
  if (count > 0) centres[at] = totals[c * (D + 1) + j] / count;
  if (j == 0) sizes[c] = count;
}
