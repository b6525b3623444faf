// The references are cut into slabs, so that even one query keeps every thread busy. A thread takes
// a query and a slab, and keeps the nearest references in a sorted list. Then each query's lists
// are merged. D, the number of columns, is a constant.
#include <math.h>
#include <stddef.h>

static void insert(float* distances, int* indices, int k, float distance, int index) {
  int j = k;
  for (; j > 0; --j) {
    if (distances[j - 1] < distance) break;
    if (distances[j - 1] == distance && indices[j - 1] <= index) break;
    if (j < k) distances[j] = distances[j - 1], indices[j] = indices[j - 1];
  }
  if (j < k) distances[j] = distance, indices[j] = index;
}

// `first` is the index of the first of these references.
void search(const float* references, const float* queries, float* distances, int* indices,
            int first, int n, int m, int k, int slabs) {
#pragma omp parallel for
  for (ptrdiff_t list = 0; list < slabs * m; ++list) {
    const float* query = queries + list % m * D;
    const ptrdiff_t slab = list / m, stop = n * (slab + 1) / slabs;
    for (ptrdiff_t i = n * slab / slabs; i < stop; ++i) {
      const float* reference = references + i * D;
      float sum = 0;
      for (int j = 0; j < D; ++j) sum += (reference[j] - query[j]) * (reference[j] - query[j]);
      if (sqrtf(sum) < distances[list * k + k - 1]) {
        insert(distances + list * k, indices + list * k, k, sqrtf(sum), first + i);
      }
    }
  }
}

void merge(const float* list_distances, const int* list_indices, float* distances, int* indices,
           int m, int k, int slabs) {
#pragma omp parallel for
  for (ptrdiff_t q = 0; q < m; ++q) {
    for (ptrdiff_t list = q; list < slabs * m; list += m) {
      for (ptrdiff_t from = list * k; from < (list + 1) * k; ++from) {
        insert(distances + q * k, indices + q * k, k, list_distances[from], list_indices[from]);
      }
    }
  }
}
