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

// A thread's part of a launch: its voxel and its sum are in registers.
template <bool FAST>
__device__ void add_samples(const Sample* packed, const float* voxels, float* sums, int samples,
                            int first, int stop) {
  const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= stop) return;
  const float x = voxels[3 * i], y = voxels[3 * i + 1], z = voxels[3 * i + 2];
  float real = 0, imag = 0;
  for (int m = 0; m < samples; ++m) {
    const Sample sample = packed[m];
    const float phase = sample.x * x + sample.y * y + sample.z * z;
    float sine, cosine;
    FAST ? __sincosf(phase, &sine, &cosine) : sincosf(phase, &sine, &cosine);
    real += sample.real * cosine - sample.imag * sine;
    imag += sample.real * sine + sample.imag * cosine;
  }
  sums[2 * i] += real;
  sums[2 * i + 1] += imag;
}
