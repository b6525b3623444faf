// A block owns a tile of TILE samples, in shared memory, and each of its BLOCK threads owns VOXELS
// voxels, in registers. So one read of a sample serves several voxels.
//
// The simple kernel spends its time on sines and cosines, and on forming each sample's weight again
// for every voxel. Here the weight is formed once, in polar form: a magnitude, and an angle that is
// added to the phase. A term is then five multiply-adds, a sine and a cosine.
//
// The GPU's special function units (SFUs) compute fast sines and cosines, but are so few that they
// become the limit, while the multiply-add units are half idle. So only SINES of every eight
// samples use the SFUs, and the rest use polynomials.

#include "parts/polar.cuh"

// Sine and cosine by minimax polynomials in r, the phase in whole turns, reduced to [−1/2, 1/2].
// They are within 2^-19, which is less than the rounding error of a large phase itself.
__device__ void cos_sin_by_polynomial(float phase, float* cosine, float* sine) {
  // 1.5·2^23. Floats of this size have no fraction bits, so adding it rounds to an integer, without
  // the slow rounding instruction.
  constexpr float ROUNDER = 12582912;
  const float r = fmaf(phase, 1 / TURN, ROUNDER - fmaf(phase, 1 / TURN, ROUNDER)), s = r * r;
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
  __shared__ __align__(16) float magnitudes[TILE];
  // The grid has a block for each pair of a tile and a run of voxels, and `across` such runs. A
  // thread's voxels are BLOCK apart, starting at `first`.
  const int across = (stop - first + BLOCK * VOXELS - 1) / (BLOCK * VOXELS);
  const int start = blockIdx.x / across * TILE, count = min(TILE, samples - start);
  first += blockIdx.x % across * BLOCK * VOXELS + threadIdx.x;
  // Stage the tile in shared memory, and load this thread's voxels.
  for (int m = threadIdx.x; m < TILE; m += BLOCK) {
    const Polar sample = polar(k, phi, values, start + m, samples);
    waves[m] = sample.wave, magnitudes[m] = sample.magnitude;
  }
  float3 voxel[VOXELS];
  float2 total[VOXELS] = {};
  for (int v = 0; v < VOXELS; ++v)
    voxel[v] = ((const float3*)voxels)[min(first + v * BLOCK, stop - 1)];
  __syncthreads();
  // Add each sample's term to each voxel. Padding past the last sample has magnitude 0.
#pragma unroll 1
  for (int m = 0; m < count; m += UNROLL) {
#pragma unroll
    for (int j = 0; j < UNROLL; ++j) {
      const float4 wave = waves[m + j];
      for (int v = 0; v < VOXELS; ++v) {
        const float phase =
            fmaf(wave.x, voxel[v].x, fmaf(wave.y, voxel[v].y, fmaf(wave.z, voxel[v].z, wave.w)));
        float sine, cosine;
        // True for SINES of every eight samples, evenly spread. It is decided at compile time.
        const bool by_hardware = j * SINES % 8 < SINES;
        by_hardware ? __sincosf(phase, &sine, &cosine)
                    : cos_sin_by_polynomial(phase, &cosine, &sine);
        total[v].x += magnitudes[m + j] * cosine;
        total[v].y += magnitudes[m + j] * sine;
      }
    }
  }
  // Other blocks add other tiles to the same voxels, so these additions are atomic.
  for (int v = 0, i = first; v < VOXELS && i < stop; ++v, i += BLOCK) {
    atomicAdd(&sums[2 * i], total[v].x);
    atomicAdd(&sums[2 * i + 1], total[v].y);
  }
}
