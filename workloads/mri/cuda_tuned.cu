// A block owns a tile of samples in shared memory, and each of its threads a few voxels in
// registers. The special function units are the limit and leave half the issue slots empty, so the
// multiply-add units take some of the sines and cosines, as polynomials.
#include "parts/polar.cuh"

// Minimax over a whole turn, and within 2^-19, which is less than a large phase's own rounding.
__device__ void sincos_by_polynomial(float phase, float* sine, float* cosine) {
  constexpr float WHOLE = 12582912;  // Adding this rounds to an integer, without the slow unit.
  const float r = fmaf(phase, 1 / TURN, WHOLE - fmaf(phase, 1 / TURN, WHOLE)), s = r * r;
  const float odd = ((-12.271238f * s + 41.20538f) * s - 76.5801f) * s + 81.59618f;
  const float even = ((-21.076742f * s + 58.794018f) * s - 85.27239f) * s + 64.92873f;
  *sine = ((odd * s - 41.341423f) * s + 6.2831826f) * r;
  *cosine = (even * s - 19.738983f) * s + 0.9999992f;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    add(const float* __restrict__ k, const float2* __restrict__ phi,
        const float2* __restrict__ values, const float* __restrict__ voxels, float* sums,
        int samples, int first, int stop) {
  __shared__ float4 waves[TILE];
  __shared__ __align__(16) float sizes[TILE];
  const int across = (stop - first + BLOCK * VOXELS - 1) / (BLOCK * VOXELS);
  const int start = blockIdx.x / across * TILE, count = min(TILE, samples - start);
  first += blockIdx.x % across * BLOCK * VOXELS + threadIdx.x;
  for (int m = threadIdx.x; m < TILE; m += BLOCK) {
    const Polar sample = polar(k, phi, values, start + m, samples);
    waves[m] = sample.wave, sizes[m] = sample.size;
  }
  float3 at[VOXELS];
  float2 total[VOXELS] = {};
  for (int v = 0; v < VOXELS; ++v)
    at[v] = ((const float3*)voxels)[min(first + v * BLOCK, stop - 1)];
  __syncthreads();
#pragma unroll 1
  for (int m = 0; m < count; m += UNROLL) {
#pragma unroll
    for (int j = 0; j < UNROLL; ++j) {
      const float4 wave = waves[m + j];
      for (int v = 0; v < VOXELS; ++v) {
        const float phase =
            fmaf(wave.x, at[v].x, fmaf(wave.y, at[v].y, fmaf(wave.z, at[v].z, wave.w)));
        float sine, cosine;
        const bool by_hardware = j * SINES % 8 < SINES;  // SINES in eight, evenly spread.
        by_hardware ? __sincosf(phase, &sine, &cosine)
                    : sincos_by_polynomial(phase, &sine, &cosine);
        total[v].x += sizes[m + j] * cosine;
        total[v].y += sizes[m + j] * sine;
      }
    }
  }
  for (int v = 0, i = first; v < VOXELS && i < stop; ++v, i += BLOCK) {
    atomicAdd(&sums[2 * i], total[v].x);
    atomicAdd(&sums[2 * i + 1], total[v].y);
  }
}
