// A thread owns a band of rows through all the iterations, and walks down it once in each. One
// vectorised loop computes a row's coefficients, turns them into flows between pixels, and updates
// the row above. That row joins the next iteration's statistics while it is still in the cache. So
// c is never stored, and a pixel is read and written once an iteration.
//
// The first iteration copies each row to the output, where it is then updated in place. That halves
// what the caches must hold, and saves a third of the memory traffic, since a CPU first reads every
// cache line that it writes to.
//
// The host defines RUN, the most pixels that are summed in float32.

#include <omp.h>
#include <stddef.h>
#include <string.h>

// The floor of q0², which is 0 for a constant region. It avoids a division by zero, and makes c too
// small to change any pixel.
static const double LEAST_SPECKLE = 1e-36;

// The region of interest, over which q0² is measured. It excludes `bottom` and `right`.
typedef struct {
  int top, bottom, left, right;
} Region;

// One thread's part of the statistics: the sums of J − origin and of its square.
typedef struct {
  double origin, sum, squares;
  float pivot;  // The mean of the last run of pixels, or 0 before the first.
} Tally;

// What is the same for every pixel of an iteration. The simple kernel's c is rearranged to divide
// only once: c = around²/(flat·around² + steep·variation).
typedef struct {
  float flat, steep, rate;
} Factors;

// The rows that the walk down a band has in hand.
typedef struct {
  const float *here, *below;  // J before this iteration.
  float* above;               // The same, until the new J replaces it.
  float* from_north;          // Flows into `above`, until those into `here` replace them.
  float *from_west_above, *from_west;
} Window;

static int least(int a, int b) { return a < b ? a : b; }

// A variance from plain float32 sums of J and J² would lose its digits to cancellation. So a run of
// pixels sums J − pivot and its square, where the pivot is a value near to them.
static void add_run(Tally* tally, const float* run, int count) {
  const float pivot = tally->pivot;
  float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (int i = 0; i < count; ++i) {
    const float deviation = run[i] - pivot;
    sum += deviation;
    squares += deviation * deviation;
  }
  // Convert to sums of J − origin, in float64. All threads share the origin.
  const double shift = pivot - tally->origin, moved_sum = sum + count * shift;
  tally->sum += moved_sum;
  tally->squares += squares + shift * (sum + moved_sum);
  tally->pivot += sum / count;
}

// Adds the part of an image's row that lies in the region.
static void add_row(Tally* tally, const float* pixels, int row, Region region) {
  if (row < region.top || row >= region.bottom) return;
  for (int col = region.left, count; col < region.right; col += count) {
    count = least(RUN, region.right - col);
    if (tally->pivot == 0) {  // No run came before, so a trial finds this one's own mean.
      Tally trial = {.pivot = pixels[col]};
      add_run(&trial, pixels + col, count);
      tally->pivot = trial.pivot;
    }
    add_run(tally, pixels + col, count);
  }
}

// Every thread adds up all the threads' sums in the same order, and so gets the same q0².
static Factors factors_of(const double* moments, double origin, Region region, float rate) {
  double sum = 0, squares = 0;
  for (int thread = 0; thread < omp_get_num_threads(); ++thread) {
    sum += moments[2 * thread];
    squares += moments[2 * thread + 1];
  }
  const double area = (region.bottom - region.top) * (region.right - region.left);
  const double total = area * origin + sum;
  double speckle = (area * squares - sum * sum) / (total * total);
  if (speckle < LEAST_SPECKLE) speckle = LEAST_SPECKLE;
  return (Factors){speckle / (1 + speckle), 1 / (speckle * (1 + speckle)), rate};
}

// Computes the flows into one pixel of `here`, and with them finishes the pixel above it. What a
// pixel gains from the north or west, that neighbour loses, so each flow is computed only once.
static inline void advance(const Window* w, const Factors* factors, int col, float west,
                           float east) {
  const float j = w->here[col], north = w->above[col], south = w->below[col];
  const float dn = north - j, ds = south - j, dw = west - j, de = east - j;
  const float total = (dn + ds) + (dw + de), around = (north + south) + (west + east);
  const float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
  const float squared = around * around;
  const float unclipped = squared / (factors->flat * squared + factors->steep * variation);
  const float c = unclipped < 1 ? unclipped : 1;
  const float sideways = w->from_west_above[col] - w->from_west_above[col + 1];
  w->above[col] = north + factors->rate * ((w->from_north[col] - c * dn) + sideways);
  w->from_north[col] = c * dn;
  w->from_west[col] = c * dw;
}

// The two border pixels are their own neighbours. They are done apart, so the loop has no branch.
static void advance_row(const Window w, const Factors factors, int cols) {
  const int last = cols - 1;
  advance(&w, &factors, 0, w.here[0], w.here[least(1, last)]);
#pragma omp simd
  for (int col = 1; col < last; ++col) advance(&w, &factors, col, w.here[col - 1], w.here[col + 1]);
  if (last > 0) advance(&w, &factors, last, w.here[last - 1], w.here[last]);
}

// All the iterations of one channel. A thread has six rows of `lines`, each `pitch` long: three for
// its halo, which is the row above its band and the two below, and three for flows.
void diffuse(const float* image, float* smooth, float* lines, double* moments, float rate,
             int iterations, int rows, int cols, int top, int bottom, int left, int right,
             size_t pitch, int threads) {
  const Region region = {top, bottom, left, right};
  const double origin = image[top * cols + left];
  const size_t row_bytes = cols * sizeof(float);
#pragma omp parallel num_threads(threads)
  {
    const size_t thread = omp_get_thread_num(), team = omp_get_num_threads();
    const int first = rows * thread / team, stop = rows * (thread + 1) / team;
    float *halo = lines + 6 * pitch * thread, *flows = halo + 3 * pitch;
    // Nothing flows across the east border, so the flow after a row's last stays 0.
    memset(flows, 0, 3 * pitch * sizeof(float));
    Tally tally = {.origin = origin};
    for (int row = first; row < stop; ++row) add_row(&tally, image + row * cols, row, region);

    for (int step = 0; step < iterations; ++step) {
      const float* source = step ? smooth : image;
      moments[2 * thread] = tally.sum;
      moments[2 * thread + 1] = tally.squares;
      tally.sum = tally.squares = 0;
      // Once every band is finished, read the others' sums and copy the halo from them. No thread
      // may overwrite its band until all have done so.
#pragma omp barrier
      const Factors factors = factors_of(moments, origin, region, rate);
      const int outside[] = {first ? first - 1 : 0, least(stop, rows - 1),
                             least(stop + 1, rows - 1)};
      for (int i = 0; i < 3; ++i) memcpy(halo + i * pitch, source + outside[i] * cols, row_bytes);
#pragma omp barrier

      // A pixel's update needs the flow to its south, so updates run one row behind the flows. The
      // first falls on the halo, and is not used.
      Window w = {.here = source + first * cols, .from_north = flows};
      for (int row = first; row <= stop; ++row) {
        w.below = row + 1 < stop ? w.here + cols : halo + (row + 2 - stop) * pitch;
        w.above = row > first ? smooth + (row - 1) * cols : halo;
        if (step == 0 && row > first) memcpy(w.above, image + (row - 1) * cols, row_bytes);
        w.from_west = flows + (1 + row % 2) * pitch;
        w.from_west_above = flows + (2 - row % 2) * pitch;
        advance_row(w, factors, cols);
        if (row > first && step + 1 < iterations) add_row(&tally, w.above, row - 1, region);
        w.here = w.below;
      }
    }
  }
}
