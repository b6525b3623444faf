// A thread owns a voxel and loops over the samples, adding each term to its sum in global memory.
// The compiler cannot keep that sum in a register, since a store to it might change an input.
extern "C" __global__ void add(const float* k, const float* phi, const float* values,
                               const float* voxels, float* sums, int samples, int first, int stop) {
  const int i = first + blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= stop) return;
  for (int m = 0; m < samples; ++m) {
    const float real = phi[2 * m] * values[2 * m] + phi[2 * m + 1] * values[2 * m + 1];
    const float imag = phi[2 * m] * values[2 * m + 1] - phi[2 * m + 1] * values[2 * m];
    const float turns = k[3 * m] * voxels[3 * i] + k[3 * m + 1] * voxels[3 * i + 1] +
                        k[3 * m + 2] * voxels[3 * i + 2];
    float sine, cosine;
    sincosf(6.28318531f * turns, &sine, &cosine);
    sums[2 * i] += real * cosine - imag * sine;
    sums[2 * i + 1] += real * sine + imag * cosine;
  }
}
