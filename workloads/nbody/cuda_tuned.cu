// A thread owns OWN bodies, in registers, and its block takes one slice of the other bodies through
// shared memory, a tile at a time. A pair costs 12 arithmetic instructions and a reciprocal square
// root, and the GPU's rate of issuing them is the limit. So the aim is to issue nothing else: one
// 16-byte read of shared memory serves OWN pairs, and the loop is unrolled UNROLL times.

// Add one body's pull to a sum. A body is x, y and z, with its mass in w.
__device__ void add_pull(float4 other, float3 own, float softening_squared, float3& sum) {
  const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
  const float inverse = rsqrtf(fmaf(dz, dz, fmaf(dy, dy, fmaf(dx, dx, softening_squared))));
  const float weight = (other.w * inverse) * (inverse * inverse);
  sum.x += weight * dx;
  sum.y += weight * dy;
  sum.z += weight * dz;
}

// The grid is groups of BLOCK × OWN bodies, by slices of `length` others.
extern "C" __global__ void __launch_bounds__(BLOCK)
    accelerate(const float4* __restrict__ bodies, float3* __restrict__ partial, int n, int length,
               float softening_squared) {
  __shared__ float4 tile[TILE];
  const int first = blockIdx.x * BLOCK * OWN + threadIdx.x;
  float3 own[OWN], totals[OWN] = {};
#pragma unroll
  for (int b = 0; b < OWN; ++b) {
    const float4 body = bodies[min(first + b * BLOCK, n - 1)];
    own[b] = {body.x, body.y, body.z};
  }
  const int stop = min(n, (blockIdx.y + 1) * length);
  for (int start = blockIdx.y * length; start < stop; start += TILE) {
    __syncthreads();  // The last tile may still be in use.
#pragma unroll
    for (int step = 0; step < TILE / BLOCK; ++step) {
      const int j = step * BLOCK + threadIdx.x;
      tile[j] = start + j < n ? bodies[start + j] : float4{};  // Padding has no mass.
    }
    __syncthreads();
    // Each tile has its own sums, so that small terms are not lost in a large total.
    float3 sums[OWN] = {};
    constexpr int unroll = UNROLL;
#pragma unroll unroll
    for (int j = 0; j < TILE; ++j) {
#pragma unroll
      for (int b = 0; b < OWN; ++b) add_pull(tile[j], own[b], softening_squared, sums[b]);
    }
#pragma unroll
    for (int b = 0; b < OWN; ++b) {
      totals[b] = {totals[b].x + sums[b].x, totals[b].y + sums[b].y, totals[b].z + sums[b].z};
    }
  }
#pragma unroll
  for (int b = 0; b < OWN; ++b) {
    if (first + b * BLOCK < n) partial[blockIdx.y * n + first + b * BLOCK] = totals[b];
  }
}

// A thread adds up one component of one body's acceleration, over the slices.
extern "C" __global__ void merge(const float* partial, float* accelerations, int cells,
                                 int slices) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= cells) return;
  float total = 0;
  for (int slice = 0; slice < slices; ++slice) total += partial[slice * cells + at];
  accelerations[at] = total;
}
