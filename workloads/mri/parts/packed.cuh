// All that the loop needs of a sample, side by side: 2πk, and the weight conj(φ)·value.
struct alignas(16) Sample {
  float x, y, z, real, imag, padding[3];
};

extern "C" __global__ void pack(const float* k, const float2* phi, const float2* values,
                                Sample* packed, int samples) {
  const int m = blockIdx.x * blockDim.x + threadIdx.x;
  if (m >= samples) return;
  const float2 p = phi[m], v = values[m];
  const float turn = 6.28318531f;
  packed[m] = {turn * k[3 * m], turn * k[3 * m + 1], turn * k[3 * m + 2], p.x * v.x + p.y * v.y,
               p.x * v.y - p.y * v.x};
}

// Adds all the samples to this thread's voxel, whose position and sum stay in registers. FAST picks
// the hardware's approximate sine and cosine. Unless IN_STEP is 0, the block meets at a barrier
// after every IN_STEP samples, so that its warps read the same ones at about the same time.
template <bool FAST, int IN_STEP = 0>
__device__ void add_samples(const Sample* packed, const float* voxels, float* sums, int samples,
                            int first, int stop) {
  const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
  const float3 at = ((const float3*)voxels)[min(i, stop - 1)];
  const int run = IN_STEP ? IN_STEP : samples;
  float real = 0, imag = 0;
  for (int start = 0; start < samples; start += run) {
    for (int m = start; m < min(start + run, samples); ++m) {
      const Sample sample = packed[m];
      const float phase = sample.x * at.x + sample.y * at.y + sample.z * at.z;
      float sine, cosine;
      FAST ? __sincosf(phase, &sine, &cosine) : sincosf(phase, &sine, &cosine);
      real += sample.real * cosine - sample.imag * sine;
      imag += sample.real * sine + sample.imag * cosine;
    }
    if (IN_STEP) __syncthreads();
  }
  if (i >= stop) return;
  sums[2 * i] += real;
  sums[2 * i + 1] += imag;
}
