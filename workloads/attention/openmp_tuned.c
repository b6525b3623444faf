// One fused loop with an online softmax: weights are relative to the top score so far, and when
// that rises, what has been summed is scaled down.
//
// Each lane of a vector is one query, so the softmax never looks across lanes, and both products
// have one form: a few rows of K or columns of V, a scalar at a time, times a strip of queries. A
// thread owns several strips, which use each tile of keys in turn while it is in the cache.
#include <halves.h>
#include <math.h>

#include "parts/vectors.h"

// A product keeps ROWS × VECTORS sums in registers, which is three quarters of them.
enum { ROWS = REGISTERS / 4, VECTORS = 3, STRIP = VECTORS * LANES, MOST_STRIPS = 6, WIDEST = 128 };
static const float MASKED = -3e38f;  // Below any score, and its weight is 0.

typedef Floats Line[VECTORS];  // A value for each query of a strip.
typedef struct {
  Line own[WIDEST], sums[WIDEST], top, total;
} Strip;

static inline int least(int a, int b) { return a < b ? a : b; }

// Widens K and V, pads them with zeros, and orders each tile as the products will read it: K as
// [keys / ROWS][width][ROWS], and V as [width / ROWS][keys][ROWS].
void pack(const T* k, const T* v, float* packed, int heads, int keys, int d, int width) {
  const int tiles = (keys + TILE - 1) / TILE;
#pragma omp parallel for
  for (int tile = 0; tile < heads * tiles; ++tile) {
    float *k_tile = packed + tile * 2 * TILE * width, *v_tile = k_tile + TILE * width;
    for (int j = 0; j < TILE; ++j) {
      const int key = tile % tiles * TILE + j, at = (tile / tiles * keys + key) * d;
      float k_row[WIDEST] = {0}, v_row[WIDEST] = {0};
      for (int c = 0; c < (key < keys ? d : 0); ++c)
        k_row[c] = widen(k[at + c]), v_row[c] = widen(v[at + c]);
      for (int c = 0; c < width; ++c) k_tile[(j / ROWS * width + c) * ROWS + j % ROWS] = k_row[c];
      for (int c = 0; c < width; c += ROWS)
        for (int r = 0; r < ROWS; ++r) v_tile[c * TILE + j * ROWS + r] = v_row[c + r];
    }
  }
}

// result[r] = result[r] × fade + Σ scalars[step][r] × lines[step]. With no `fade`, only the sum.
static inline void multiply(Line* result, const Floats* fade, const float* scalars,
                            const Line* lines, int steps) {
  Line sums[ROWS] = {0};
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 8
    for (int r = 0; r < ROWS; ++r) {
      for (int i = 0; i < VECTORS; ++i) sums[r][i] += scalars[step * ROWS + r] * lines[step][i];
    }
  }
#pragma GCC unroll 8
  for (int r = 0; r < ROWS; ++r) {
    for (int i = 0; i < VECTORS; ++i) {
      if (fade) sums[r][i] += result[r][i] * fade[i];
      result[r][i] = sums[r][i];
    }
  }
}

// Adds a tile's first `count` keys to a strip. The strip's query i sees key j if j <= i + lead.
static void add_tile(Strip* strip, const float* tile, int count, int lead, int d, int width) {
  const float scale = 1.44269504f / sqrtf(d);  // With log2(e), for powers of two.
  Line scores[TILE], best, fade;
  for (int j = 0; j < count; j += ROWS) multiply(scores + j, 0, tile + j * width, strip->own, d);
  for (int j = lead < 0 ? 0 : lead + 1; j < count; ++j) {
    for (int i = 0; i < j - lead; ++i) ((float*)scores[j])[i] = MASKED;
  }
  for (int i = 0; i < VECTORS; ++i) best[i] = strip->top[i];
  for (int j = 0; j < count; ++j) {
    for (int i = 0; i < VECTORS; ++i) best[i] = greater(best[i], scores[j][i]);
  }
  for (int i = 0; i < VECTORS; ++i) {
    Floats total = {0};
    for (int j = 0; j < count; ++j)
      total += scores[j][i] = power_of_two((scores[j][i] - best[i]) * scale);
    fade[i] = power_of_two((strip->top[i] - best[i]) * scale);
    strip->top[i] = best[i];
    strip->total[i] = strip->total[i] * fade[i] + total;
  }
  for (int c = 0; c < d; c += ROWS)
    multiply(strip->sums + c, fade, tile + (width + c) * TILE, scores, count);
}

static void begin(Strip* strip, const T* q, int rows, int d) {
  *strip = (Strip){0};
  for (int i = 0; i < VECTORS; ++i) strip->top[i] += MASKED;
  for (int i = 0; i < rows; ++i) {
    float row[WIDEST];
    for (int c = 0; c < d; ++c) row[c] = widen(q[i * d + c]);
    for (int c = 0; c < d; ++c) ((float*)strip->own[c])[i] = row[c];
  }
}

static void finish(Strip* strip, T* out, int rows, int d) {
  for (int i = 0; i < rows; ++i) {
    float row[WIDEST];
    for (int c = 0; c < d; ++c) row[c] = ((float*)strip->sums[c])[i];
    for (int c = 0; c < d; ++c) out[i * d + c] = narrow(T, row[c] / ((float*)strip->total)[i]);
  }
}

void attend(const T* q, const float* packed, T* out, int heads, int queries, int keys, int d,
            int width, int causal, int threads) {
  // Fewer strips a task where there would otherwise be under eight tasks a thread.
  const int strips = least(MOST_STRIPS, 1 + heads * queries / (8 * threads * STRIP));
  const int tasks = (queries + strips * STRIP - 1) / (strips * STRIP);
  const int padded = (keys + TILE - 1) / TILE * TILE;
#pragma omp parallel for schedule(dynamic)
  for (int task = 0; task < heads * tasks; ++task) {
    // A head's last queries go first, since they see the most keys.
    const int head = task / tasks, first = (tasks - 1 - task % tasks) * strips * STRIP;
    const int rows = least(strips * STRIP, queries - first), at = (head * queries + first) * d;
    Strip own[MOST_STRIPS];
    for (int i = 0; i < rows; i += STRIP)
      begin(own + i / STRIP, q + at + i * d, least(STRIP, rows - i), d);
    for (int key = 0; key < (causal ? first + rows : keys); key += TILE) {
      const float* tile = packed + (head * padded + key) * 2 * width;
      for (int i = 0; i < rows; i += STRIP) {
        const int lead = causal ? first + i - key : TILE;
        const int count = least(least(TILE, keys - key), lead + STRIP);
        if (count > 0) add_tile(own + i / STRIP, tile, count, lead, d, width);
      }
    }
    for (int i = 0; i < rows; i += STRIP)
      finish(own + i / STRIP, out + at + i * d, least(STRIP, rows - i), d);
  }
}
