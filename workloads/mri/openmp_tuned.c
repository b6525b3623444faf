// A thread takes a block of voxels, one in each lane of a few vectors, through a tile of samples
// that fits in its L1 cache. The voxels' sums stay in registers, and one read of a sample serves
// them all.
//
// The simple kernel spends its time in the library's sine and cosine, which take one value at a
// time. Here they are polynomials, which vectorise. And a sample's weight is formed once, in polar
// form: a magnitude, and an angle that is added to the phase. A term is then 20 vector operations.
//
// The host defines TILE, the samples in a tile, and VECTORS, the vectors of voxels in a block.

#include <math.h>

// The floats in the processor's widest register.
#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
typedef float Vector __attribute__((vector_size(4 * LANES)));

enum { BLOCK = VECTORS * LANES, TERMS = 6 };

// Minimax polynomials for sin(2πr)/r and cos(2πr), in powers of r² from the highest, for r in
// [−1/2, 1/2]. They are within 2^-19, which is less than the rounding error of a large phase.
static const float SINE[TERMS] = {-12.271238f, 41.20538f,   -76.5801f,
                                  81.59618f,   -41.341423f, 6.2831826f};
static const float COSINE[TERMS] = {-21.076742f, 58.794018f,  -85.27239f,
                                    64.92873f,   -19.738983f, 0.9999992f};
// 1.5·2^23. Floats of this size have no fraction bits, so adding it rounds to an integer.
static const float ROUNDER = 12582912;

// k, and the weight conj(φ)·value. Angles are in turns, so whole ones can be dropped exactly.
typedef struct {
  float x, y, z, angle, magnitude;
} Sample;

static Sample polar(const float* k, const float* phi, const float* value) {
  const float real = phi[0] * value[0] + phi[1] * value[1];
  const float imag = phi[0] * value[1] - phi[1] * value[0];
  return (Sample){k[0], k[1], k[2], atan2f(imag, real) / 6.28318531f, hypotf(real, imag)};
}

// Adds a tile's terms to the sums of `count` voxels, at most a block. Spare lanes repeat the last.
static void add_tile(const Sample* tile, int samples, const float* voxels, float* sums, int count) {
  Vector x[VECTORS], y[VECTORS], z[VECTORS], real[VECTORS] = {0}, imag[VECTORS] = {0};
  for (int i = 0; i < BLOCK; ++i) {
    const float* voxel = voxels + 3 * (i < count ? i : count - 1);
    x[i / LANES][i % LANES] = voxel[0];
    y[i / LANES][i % LANES] = voxel[1];
    z[i / LANES][i % LANES] = voxel[2];
  }
  // Each operation of a term waits for the one before. So all the vectors take each step together,
  // which gives the processor independent work. The compiler unrolls the short loops.
  for (const Sample* sample = tile; sample < tile + samples; ++sample) {
    Vector r[VECTORS], squared[VECTORS], sine[VECTORS], cosine[VECTORS];
    for (int v = 0; v < VECTORS; ++v) {
      const Vector phase = sample->angle + sample->x * x[v] + sample->y * y[v] + sample->z * z[v];
      r[v] = phase - ((phase + ROUNDER) - ROUNDER);
      squared[v] = r[v] * r[v];
      sine[v] = SINE[0] * squared[v] + SINE[1];
      cosine[v] = COSINE[0] * squared[v] + COSINE[1];
    }
    for (int term = 2; term < TERMS; ++term) {
      for (int v = 0; v < VECTORS; ++v) {
        sine[v] = sine[v] * squared[v] + SINE[term];
        cosine[v] = cosine[v] * squared[v] + COSINE[term];
      }
    }
    for (int v = 0; v < VECTORS; ++v) {
      real[v] += sample->magnitude * cosine[v];
      imag[v] += sample->magnitude * r[v] * sine[v];
    }
  }
  for (int i = 0; i < count; ++i) {
    sums[2 * i] += real[i / LANES][i % LANES];
    sums[2 * i + 1] += imag[i / LANES][i % LANES];
  }
}

// The threads fill a tile together, and then share out the blocks. A voxel has one owner at a time
// and meets the tiles in order, so its sum needs no atomics, and is the same on any threads.
void add(const float* k, const float* phi, const float* values, const float* voxels, float* sums,
         int samples, int first, int stop, int threads) {
  Sample tile[TILE];
#pragma omp parallel num_threads(threads)
  for (int start = 0; start < samples; start += TILE) {
    const int count = samples - start < TILE ? samples - start : TILE;
#pragma omp for
    for (int m = start; m < start + count; ++m)
      tile[m - start] = polar(k + 3 * m, phi + 2 * m, values + 2 * m);
#pragma omp for schedule(guided)
    for (int i = first; i < stop; i += BLOCK)
      add_tile(tile, count, voxels + 3 * i, sums + 2 * i, stop - i < BLOCK ? stop - i : BLOCK);
  }
}
