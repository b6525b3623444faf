// One kernel does all three stages of an iteration. A thread owns a strip of ROWS × WIDTH pixels
// and walks down it, with a few rows in registers. It computes c, updates J, and adds the new J to
// the next iteration's statistics. So c never goes to memory, and a pixel is read and written about
// once an iteration.
//
// The host defines:
//   BLOCK   threads in a block
//   ROWS    rows in a strip
//   WIDTH   columns in a strip: 4, 2 or 1, the widest load that is aligned in every row
//   AHEAD   how many rows early a load is issued, to hide its latency
//   SPAN    lanes of a warp that own a strip. The rest are the halo: they load and compute the
//           columns just outside the warp's strips, for their neighbours, and store nothing

// Threads that must fit on a multiprocessor at once. This caps each at 80 registers.
constexpr int RESIDENT = 768;
// The floor of q0², which is 0 for a constant region. It avoids a division by zero, and makes c too
// small to change any pixel.
constexpr double LEAST_SPECKLE = 1e-36;

// One row of a strip. Its alignment lets a single vector load or store move it.
struct alignas(4 * WIDTH) Pack {
  float at[WIDTH];
};
// The region of interest, over which q0² is measured. It excludes `bottom` and `right`.
struct Region {
  int top, bottom, left, right;
};
// One iteration's statistics: the sums of J − origin and of its square, over the region.
struct Moments {
  double origin, sum, squares;
};

// One strip's contribution to the statistics. A variance from plain float32 sums of J and J² would
// lose its digits to cancellation. So a strip sums J − pivot and its square, where the pivot is the
// nearest pixel of the region.
struct Tally {
  int2 strip;  // The column (x) and row (y) of its top left pixel.
  Region region;
  float pivot, sum[WIDTH] = {}, squares[WIDTH] = {};

  __device__ Tally(const float* image, int cols, int2 strip, Region region)
      : strip(strip), region(region) {
    int row = min(max(strip.y, region.top), region.bottom - 1);
    pivot = image[row * cols + min(max(strip.x, region.left), region.right - 1)];
  }

  // Adds one row of the strip. Columns outside the region are dropped later, by merge().
  __device__ void add(int row, Pack pack) {
    if (row < region.top || row >= region.bottom) return;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      float deviation = pack.at[k] - pivot;
      sum[k] += deviation;
      squares[k] += deviation * deviation;
    }
  }

  // Adds the tallies of the whole block to `moments`. Every thread of the block must call it.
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
    // Convert sums of J − pivot to sums of J − origin, in float64. All strips share the origin, so
    // their sums can then be added.
    double shift = pivot - moments->origin, moved_sum = own_sum + count * shift;
    double moved_squares = own_squares + shift * (own_sum + moved_sum);
    // Reduce within each warp by shuffles, then across the warps through shared memory.
    for (int gap = 16; gap > 0; gap /= 2) {
      moved_sum += __shfl_xor_sync(~0u, moved_sum, gap);
      moved_squares += __shfl_xor_sync(~0u, moved_squares, gap);
    }
    __shared__ double warp_sums[2][BLOCK / 32];
    int lane = threadIdx.x % 32;
    if (lane < 2) warp_sums[lane][threadIdx.x / 32] = lane ? moved_squares : moved_sum;
    __syncthreads();
    // Thread 0 finishes the sum, and thread 1 the sum of squares.
    if (threadIdx.x >= 2) return;
    double total = 0;
    for (int warp = 0; warp < BLOCK / 32; warp++) total += warp_sums[lane][warp];
    if (total != 0) atomicAdd(lane ? &moments->squares : &moments->sum, total);
  }
};

// q0² = variance/mean² over the region.
__device__ float speckle_of(Moments moments, Region region) {
  double area = (region.bottom - region.top) * (region.right - region.left);
  double total = area * moments.origin + moments.sum;
  return fmax((area * moments.squares - moments.sum * moments.sum) / (total * total),
              LEAST_SPECKLE);
}

// The coefficient c of the simple kernel, rearranged to divide only once:
//   q² = variation/around²
//   c = around²/(flat·around² + steep·variation)
// where flat = q0²/(1 + q0²) and steep = 1/(q0²(1 + q0²)) are the same for every pixel.
__device__ float coefficient(float j, float north, float south, float west, float east, float flat,
                             float steep) {
  // ds and de have their signs flipped. Each then equals the next pixel's dn or dw, so the compiler
  // can compute it once for both.
  float dn = north - j, ds = j - south, dw = west - j, de = j - east;
  float total = (dn + dw) - (ds + de), around = (north + south) + (west + east);
  float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
  float squared = around * around, reciprocal;
  // The hardware's approximate reciprocal is one instruction; an exact division takes several.
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(flat * squared + steep * variation));
  return __saturatef(squared * reciprocal);
}

// Loads one row of a strip. A row above or below the image repeats the border row.
__device__ Pack load(const float* __restrict__ source, int row, int col, int rows, int cols) {
  return *reinterpret_cast<const Pack*>(source + unsigned(min(max(row, 0), rows - 1) * cols + col));
}

// Zeroes the sums, and takes the region's first pixel as their origin. Every iteration has its own
// Moments, so nothing needs clearing between iterations.
extern "C" __global__ void begin(const float* source, Moments* moments, int count, int corner) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < count) moments[i] = {source[corner], 0, 0};
}

// The first iteration's statistics, which no earlier diffuse() has gathered. A thread issues all
// the loads of its strip before it uses any, so that their latencies overlap.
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

// One iteration. It reads q0² from moments[step], and gathers moments[step + 1].
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT / BLOCK)
    diffuse(const float* __restrict__ source, float* __restrict__ target, Moments* moments,
            int step, float rate, int rows, int cols, int top, int bottom, int left, int right) {
  // Find this thread's strip. A warp's strips lie side by side, and lane 0 is the west halo.
  // Alternate iterations go through the image in opposite directions, so that each starts on the
  // rows that the previous one has just left in the L2 cache.
  int block = step % 2 ? blockIdx.x : gridDim.x - 1 - blockIdx.x, lane = threadIdx.x % 32;
  unsigned warp = block * (BLOCK / 32) + threadIdx.x / 32;
  unsigned across = (cols / WIDTH + SPAN - 1) / SPAN;
  int2 strip = make_int2((int(warp % across) * SPAN + lane - 1) * WIDTH, warp / across * ROWS);
  int col = min(max(strip.x, 0), cols - WIDTH);
  bool owned = lane >= 1 && lane <= SPAN && strip.x < cols;
  // The strip's rows, with one above and two below: j[i] is row strip.y + i − 1. The loops are
  // unrolled, so the array lives in registers, and only the rows in use take up any.
  Pack j[ROWS + 3];
#pragma unroll
  for (int i = 0; i < AHEAD + 2; i++) j[i] = load(source, strip.y + i - 1, col, rows, cols);
  Tally tally(source, cols, strip, {top, bottom, left, right});
  if (!owned) tally.region.right = left;  // A halo lane counts no columns.
  float speckle = speckle_of(moments[step], {top, bottom, left, right});
  float flat = __fdividef(speckle, 1 + speckle), steep = __fdividef(1, speckle * (1 + speckle));

  // A pixel's update needs the c of the pixel to its south, so updates run one row behind the
  // coefficients. Meanwhile `inflow` holds what flows in from the north, west and east.
  float inflow[WIDTH];
#pragma unroll
  for (int i = 0; i <= ROWS; i++) {
    int row = strip.y + i;
    if (i + AHEAD <= ROWS) j[i + AHEAD + 2] = load(source, row + AHEAD + 1, col, rows, cols);
    // This row, with a pixel on each side that is shuffled in from the neighbouring lanes.
    float line[WIDTH + 2], c[WIDTH + 1];
    const float *above = j[i].at, *here = line + 1, *below = j[i + 2].at;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) line[k + 1] = j[i + 1].at[k];
    line[0] = __shfl_sync(~0u, here[WIDTH - 1], lane - 1);
    line[WIDTH + 1] = __shfl_sync(~0u, here[0], lane + 1);
    if (strip.x == 0) line[0] = here[0];
    if (strip.x == cols - WIDTH) line[WIDTH + 1] = here[WIDTH - 1];
    // This row's coefficients, and one more from the lane to the east.
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      c[k] = coefficient(here[k], above[k], below[k], here[k - 1], here[k + 1], flat, steep);
    c[WIDTH] = __shfl_down_sync(~0u, c[0], 1);
    // Finish the row above: add its flow from the south, store it and tally it.
    if (i > 0) {
      Pack updated;
#pragma unroll
      for (int k = 0; k < WIDTH; k++)
        updated.at[k] = above[k] + rate * (inflow[k] - c[k] * (above[k] - here[k]));
      if (owned && row <= rows)
        *reinterpret_cast<Pack*>(target + unsigned((row - 1) * cols + col)) = updated;
      tally.add(row - 1, updated);
    }
    // Start this row's update.
#pragma unroll
    for (int k = 0; k < WIDTH; k++)
      inflow[k] = c[k] * ((above[k] - here[k]) + (here[k - 1] - here[k])) -
                  c[k + 1] * (here[k] - here[k + 1]);
  }
  tally.merge(moments + step + 1);
}
