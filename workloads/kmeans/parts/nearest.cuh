// The plain search that the simple variant and the rungs share.

__device__ float squared_distance(const float* point, const float* centre, int d) {
  float sum = 0;
  for (int j = 0; j < d; ++j) {
    const float difference = point[j] - centre[j];
    sum += difference * difference;
  }
  return sum;
}

__device__ int nearest(const float* point, const float* centres, int d, int k) {
  int best = 0;
  float least = squared_distance(point, centres, d);
  for (int c = 1; c < k; ++c) {
    const float distance = squared_distance(point, centres + c * d, d);
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  return best;
}

// A thread adds up the squared distances of every (threads in the grid)th row.
extern "C" __global__ void measure(const float* points, const float* centres, const int* labels,
                                   double* inertia, int n, int d) {
  double total = 0;
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    total += squared_distance(points + i * d, centres + labels[i] * d, d);
  }
  atomicAdd(inertia, total);
}
