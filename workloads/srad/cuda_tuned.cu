// The host defines BLOCK, ROWS, AHEAD and WIDTH. A thread owns a strip of ROWS × WIDTH pixels.

constexpr double LEAST_SPECKLE = 1e-36;  // Stands for q0² = 0: c is too small to change any J.

struct alignas(4 * WIDTH) Pack {
  float at[WIDTH];
};
struct Row {
  float at[WIDTH + 3];  // A strip's row, with one pixel before it and two after.
};
struct Region {
  int top, bottom, left, right;
};
struct Moments {
  double origin, sum, squares;  // Of J − origin over the region.
};

__device__ int2 strip_of(int block, int cols) {
  int strip = block * BLOCK + threadIdx.x, across = cols / WIDTH;
  return make_int2(strip % across * WIDTH, strip / across * ROWS);
}

// A strip's share of the statistics. Its float32 sums are about the nearest pixel of the region,
// so they do not cancel, and they move to the common origin in float64.
struct Tally {
  int2 strip;
  Region region;
  float pivot, sum[WIDTH] = {}, squares[WIDTH] = {};

  __device__ Tally(const float* image, int cols, int2 strip, Region region)
      : strip(strip), region(region) {
    int row = min(max(strip.y, region.top), region.bottom - 1);
    pivot = image[row * cols + min(max(strip.x, region.left), region.right - 1)];
  }

  __device__ void add(int row, Pack pack) {
    if (row < region.top || row >= region.bottom) return;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      float deviation = pack.at[k] - pivot;
      sum[k] += deviation;
      squares[k] += deviation * deviation;
    }
  }

  __device__ void merge(Moments* moments) {
    int height = max(min(strip.y + ROWS, region.bottom) - max(strip.y, region.top), 0), count = 0;
    float own_sum = 0, own_squares = 0;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      if (strip.x + k < region.left || strip.x + k >= region.right) continue;
      count += height;
      own_sum += sum[k];
      own_squares += squares[k];
    }
    double shift = pivot - moments->origin, first = own_sum + count * shift;
    double second = own_squares + shift * (own_sum + first);
    for (int lanes = 16; lanes > 0; lanes /= 2) {
      first += __shfl_xor_sync(~0u, first, lanes);
      second += __shfl_xor_sync(~0u, second, lanes);
    }
    __shared__ double warps[2][BLOCK / 32];
    int lane = threadIdx.x % 32;
    if (lane < 2) warps[lane][threadIdx.x / 32] = lane ? second : first;
    __syncthreads();
    if (threadIdx.x >= 2) return;
    double total = 0;
    for (int warp = 0; warp < BLOCK / 32; warp++) total += warps[lane][warp];
    if (total != 0) atomicAdd(lane ? &moments->squares : &moments->sum, total);
  }
};

__device__ float speckle_of(Moments moments, Region region) {
  double area = (region.bottom - region.top) * (region.right - region.left);
  double total = area * moments.origin + moments.sum;
  return fmax((area * moments.squares - moments.sum * moments.sum) / (total * total),
              LEAST_SPECKLE);
}

// With q² = variation/around², c is around²/(flat·around² + steep·variation): one reciprocal.
__device__ float coefficient(float j, float north, float south, float west, float east, float flat,
                             float steep) {
  float dn = north - j, ds = j - south, dw = west - j, de = j - east;  // Neighbours share these.
  float total = (dn + dw) - (ds + de), around = (north + south) + (west + east);
  float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
  float squared = around * around, reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(flat * squared + steep * variation));
  return __saturatef(squared * reciprocal);
}

__device__ Row load(const float* __restrict__ source, int row, int col, int rows, int cols) {
  unsigned line = min(max(row, 0), rows - 1) * cols;
  Pack pack = *reinterpret_cast<const Pack*>(source + (line + col));
  Row loaded;
  loaded.at[0] = source[line + max(col - 1, 0)];
#pragma unroll
  for (int k = 0; k < WIDTH; k++) loaded.at[k + 1] = pack.at[k];
  loaded.at[WIDTH + 1] = source[line + min(col + WIDTH, cols - 1)];
  loaded.at[WIDTH + 2] = source[line + min(col + WIDTH + 1, cols - 1)];
  return loaded;
}

// Every iteration has moments of its own, so none is cleared while another kernel needs it.
extern "C" __global__ void begin(const float* source, Moments* moments, int count, int corner) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < count) moments[i] = {source[corner], 0, 0};
}

// The statistics of the input, with all of a strip's loads in flight together.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT / BLOCK)
    statistics(const float* __restrict__ source, Moments* moments, int cols, int top, int bottom,
               int left, int right) {
  int2 strip = strip_of(blockIdx.x, cols);
  Tally tally(source, cols, strip, {top, bottom, left, right});
  if (strip.y < bottom && strip.y + ROWS > top && strip.x < right && strip.x + WIDTH > left) {
    Pack packs[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
      packs[i] =
          *reinterpret_cast<const Pack*>(source + min(strip.y + i, bottom - 1) * cols + strip.x);
#pragma unroll
    for (int i = 0; i < ROWS; i++) tally.add(strip.y + i, packs[i]);
  }
  tally.merge(moments);
}

// A thread walks down its strip with a few rows in registers, loading AHEAD rows early. It updates
// them and gathers the next iteration's statistics, so a pixel is read once and written once.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT / BLOCK)
    diffuse(const float* __restrict__ source, float* __restrict__ target, Moments* moments,
            int step, float rate, int rows, int cols, int top, int bottom, int left, int right) {
  // Each pass starts where the last one ended, since those rows are still in the cache.
  int2 strip = strip_of(step % 2 || !FLIP ? blockIdx.x : gridDim.x - 1 - blockIdx.x, cols);
  Row j[ROWS + 3];
#pragma unroll
  for (int i = 0; i < min(AHEAD, ROWS) + 2; i++)
    j[i] = load(source, strip.y + i - 1, strip.x, rows, cols);
  Tally tally(source, cols, strip, {top, bottom, left, right});
  float speckle = speckle_of(moments[step], tally.region);
  float flat = __fdividef(speckle, 1 + speckle), steep = __fdividef(1, speckle * (1 + speckle));

  float inflow[WIDTH];  // Into the row above, from all sides but the south.
#pragma unroll
  for (int i = 0; i <= ROWS; i++) {
    int row = strip.y + i;
    if (i + AHEAD <= ROWS) j[i + AHEAD + 2] = load(source, row + AHEAD + 1, strip.x, rows, cols);
    const float *above = j[i].at + 1, *here = j[i + 1].at + 1, *below = j[i + 2].at + 1;
    float c[WIDTH + 1];
#pragma unroll
    for (int k = 0; k <= WIDTH; k++)
      c[k] = coefficient(here[k], above[k], below[k], here[k - 1], here[k + 1], flat, steep);
    if (i > 0) {
      Pack smooth;
#pragma unroll
      for (int k = 0; k < WIDTH; k++)
        smooth.at[k] = above[k] + rate * (inflow[k] - c[k] * (above[k] - here[k]));
      if (row <= rows)
        *reinterpret_cast<Pack*>(target + unsigned((row - 1) * cols + strip.x)) = smooth;
      tally.add(row - 1, smooth);
    }
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      inflow[k] = c[k] * ((above[k] - here[k]) + (here[k - 1] - here[k])) -
                  c[k + 1] * (here[k] - here[k + 1]);
  }
  tally.merge(moments + step + 1);
}
