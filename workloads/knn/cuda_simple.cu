// A thread owns a query and a slab of references, and keeps the nearest in a sorted list. Slabs are
// interleaved, so that neighbouring threads read the same reference or neighbouring ones.

__device__ float infinity() { return __int_as_float(0x7f800000); }

// Returns whether the list had a place for it.
__device__ bool insert(float* distances, int* indices, int k, float distance, int index) {
  int j = k;
  for (; j > 0; --j) {
    if (distances[j - 1] < distance) break;
    if (distances[j - 1] == distance && indices[j - 1] <= index) break;
    if (j < k) distances[j] = distances[j - 1], indices[j] = indices[j - 1];
  }
  if (j < k) distances[j] = distance, indices[j] = index;
  return j < k;
}

extern "C" __global__ void search(const float* __restrict__ references,
                                  const float* __restrict__ queries, float* distances, int* indices,
                                  int first, int n, int m, int k, int slabs) {
  const int list = blockIdx.x * blockDim.x + threadIdx.x;
  if (list >= slabs * m) return;
  distances += list * k, indices += list * k;
  for (int j = 0; j < k && first == 0; ++j) distances[j] = infinity(), indices[j] = -1;
  float query[D], furthest = distances[k - 1];
  for (int j = 0; j < D; ++j) query[j] = queries[list % m * D + j];
  for (int i = list / m; i < n; i += slabs) {
    const float* reference = references + i * D;
    float sum = 0;
    for (int j = 0; j < D; ++j) sum += (reference[j] - query[j]) * (reference[j] - query[j]);
    if (sqrtf(sum) < furthest) {
      insert(distances, indices, k, sqrtf(sum), first + i);
      furthest = distances[k - 1];
    }
  }
}

// The lists from `kept` on are merged into those before it, one into each.
extern "C" __global__ void merge(float* distances, int* indices, int lists, int kept, int k) {
  const int list = blockIdx.x * blockDim.x + threadIdx.x;
  if (kept + list >= lists) return;
  for (int from = (kept + list) * k; from < (kept + list + 1) * k; ++from) {
    if (!insert(distances + list * k, indices + list * k, k, distances[from], indices[from])) break;
  }
}

extern "C" __global__ void finish(const float* list_distances, const int* list_indices,
                                  float* distances, int* indices, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) distances[i] = list_distances[i], indices[i] = list_indices[i];
}
