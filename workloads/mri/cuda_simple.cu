// A thread owns a voxel and loops over the samples, with its position and its sum in registers.
// All threads read the same sample at once, so the cache serves them with one access.
extern "C" __global__ void add(const float* k, const float* phi, const float* values,
                               const float* voxels, float* sums, int samples, int first, int stop) {
  const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= stop) return;
  const float x = voxels[3 * i], y = voxels[3 * i + 1], z = voxels[3 * i + 2];
  float total_real = 0, total_imag = 0;
  for (int m = 0; m < samples; ++m) {
    const float real = phi[2 * m] * values[2 * m] + phi[2 * m + 1] * values[2 * m + 1];
    const float imag = phi[2 * m] * values[2 * m + 1] - phi[2 * m + 1] * values[2 * m];
    float sine, cosine;
    sincosf(6.28318531f * (k[3 * m] * x + k[3 * m + 1] * y + k[3 * m + 2] * z), &sine, &cosine);
    total_real += real * cosine - imag * sine;
    total_imag += real * sine + imag * cosine;
  }
  sums[2 * i] += total_real;
  sums[2 * i + 1] += total_imag;
}
