// Where a pixel's four neighbours are. Beyond the border, a neighbour is the pixel itself.
struct Cross {
  int north, south, west, east;
};

__device__ Cross cross_at(int i, int rows, int cols) {
  int row = i / cols, col = i % cols;
  return {row > 0 ? i - cols : i, row < rows - 1 ? i + cols : i, col > 0 ? i - 1 : i,
          col < cols - 1 ? i + 1 : i};
}

extern "C" __global__ void clear(double* moments, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) moments[i] = 0;
}

// Threads stride over the region, and each block adds one partial result to the iteration's sums.
extern "C" __global__ void statistics(const float* source, double* moments, int step, int cols,
                                      int corner, int width, int area) {
  __shared__ double sums[1024], squares[1024];
  int t = threadIdx.x;
  double sum = 0, square = 0;
  for (int i = blockIdx.x * blockDim.x + t; i < area; i += gridDim.x * blockDim.x) {
    double j = source[corner + i / width * cols + i % width];
    sum += j;
    square += j * j;
  }
  sums[t] = sum;
  squares[t] = square;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) {
      sums[t] += sums[t + half];
      squares[t] += squares[t + half];
    }
  }
  if (t == 0) {
    atomicAdd(&moments[2 * step], sums[0]);
    atomicAdd(&moments[2 * step + 1], squares[0]);
  }
}

// A thread per pixel. The block's first thread turns the sums into q0².
extern "C" __global__ void coefficient(const float* source, const double* moments, float* c,
                                       int step, int rows, int cols, int area) {
  __shared__ float speckle;
  if (threadIdx.x == 0) {
    double mean = moments[2 * step] / area;
    speckle = (moments[2 * step + 1] / area - mean * mean) / (mean * mean);
  }
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  Cross at = cross_at(i, rows, cols);
  float j = source[i], north = source[at.north], south = source[at.south];
  float west = source[at.west], east = source[at.east];
  float dn = north - j, ds = south - j, dw = west - j, de = east - j;
  float total = dn + ds + dw + de, around = north + south + west + east;
  float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
  float local = variation / (around * around);
  c[i] = speckle > 0 ? fminf(speckle * (1 + speckle) / (speckle * speckle + local), 1) : 0;
}

// A thread per pixel. What flows between two pixels takes the c of the one to the south or east.
extern "C" __global__ void update(const float* source, const float* c, float* target, float rate,
                                  int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  Cross at = cross_at(i, rows, cols);
  float j = source[i];
  float dn = source[at.north] - j, ds = source[at.south] - j;
  float dw = source[at.west] - j, de = source[at.east] - j;
  target[i] = j + rate * (c[i] * (dn + dw) + c[at.south] * ds + c[at.east] * de);
}
