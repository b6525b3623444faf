// The host defines BLOCK, ROWS, AHEAD, WIDTH and SPAN. A strip is ROWS × WIDTH pixels.

constexpr int RESIDENT = 768;  // Threads on a multiprocessor, which leaves each 80 registers.
constexpr double LEAST_SPECKLE = 1e-36;  // Stands for q0² = 0: c is too small to change any J.

struct alignas(4 * WIDTH) Pack {
  float at[WIDTH];
};
struct Region {
  int top, bottom, left, right;
};
struct Moments {
  double origin, sum, squares;  // Of J − origin over the region.
};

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

__device__ Pack load(const float* __restrict__ source, int row, int col, int rows, int cols) {
  return *reinterpret_cast<const Pack*>(source + unsigned(min(max(row, 0), rows - 1) * cols + col));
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
  int thread = blockIdx.x * BLOCK + threadIdx.x, across = cols / WIDTH;
  int2 strip = make_int2(thread % across * WIDTH, thread / across * ROWS);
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

// A thread walks down its strip with a few rows in registers, loading AHEAD rows early, and gets
// its neighbours by shuffles: SPAN lanes of a warp own strips, and the outer ones are their halo.
// It also gathers the next iteration's statistics, so a pixel is read once and written once.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT / BLOCK)
    diffuse(const float* __restrict__ source, float* __restrict__ target, Moments* moments,
            int step, float rate, int rows, int cols, int top, int bottom, int left, int right) {
  // Each pass starts where the last one ended, since those rows are still in the cache.
  int block = step % 2 ? blockIdx.x : gridDim.x - 1 - blockIdx.x, lane = threadIdx.x % 32;
  unsigned warp = block * (BLOCK / 32) + threadIdx.x / 32;
  unsigned across = (cols / WIDTH + SPAN - 1) / SPAN;
  int2 strip = make_int2((int(warp % across) * SPAN + lane - 1) * WIDTH, warp / across * ROWS);
  int col = min(max(strip.x, 0), cols - WIDTH);
  bool owned = lane >= 1 && lane <= SPAN && strip.x < cols;
  Pack j[ROWS + 3];
#pragma unroll
  for (int i = 0; i < AHEAD + 2; i++) j[i] = load(source, strip.y + i - 1, col, rows, cols);
  Tally tally(source, cols, strip, {top, bottom, left, right});
  if (!owned) tally.region.right = left;  // A halo lane counts no columns.
  float speckle = speckle_of(moments[step], {top, bottom, left, right});
  float flat = __fdividef(speckle, 1 + speckle), steep = __fdividef(1, speckle * (1 + speckle));

  float inflow[WIDTH];  // Into the row above, from all sides but the south.
#pragma unroll
  for (int i = 0; i <= ROWS; i++) {
    int row = strip.y + i;
    if (i + AHEAD <= ROWS) j[i + AHEAD + 2] = load(source, row + AHEAD + 1, col, rows, cols);
    float line[WIDTH + 2], c[WIDTH + 1];
    const float *above = j[i].at, *here = line + 1, *below = j[i + 2].at;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) line[k + 1] = j[i + 1].at[k];
    line[0] = __shfl_sync(~0u, here[WIDTH - 1], lane - 1);
    line[WIDTH + 1] = __shfl_sync(~0u, here[0], lane + 1);
    if (strip.x == 0) line[0] = here[0];
    if (strip.x == cols - WIDTH) line[WIDTH + 1] = here[WIDTH - 1];
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      c[k] = coefficient(here[k], above[k], below[k], here[k - 1], here[k + 1], flat, steep);
    c[WIDTH] = __shfl_down_sync(~0u, c[0], 1);
    if (i > 0) {
      Pack smooth;
#pragma unroll
      for (int k = 0; k < WIDTH; k++)
        smooth.at[k] = above[k] + rate * (inflow[k] - c[k] * (above[k] - here[k]));
      if (owned && row <= rows)
        *reinterpret_cast<Pack*>(target + unsigned((row - 1) * cols + col)) = smooth;
      tally.add(row - 1, smooth);
    }
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      inflow[k] = c[k] * ((above[k] - here[k]) + (here[k - 1] - here[k])) -
                  c[k + 1] * (here[k] - here[k + 1]);
  }
  tally.merge(moments + step + 1);
}
