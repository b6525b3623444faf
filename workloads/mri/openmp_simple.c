#include <math.h>

// The threads share the voxels. Each voxel loops over the samples, with its sum in local variables.
void add(const float* k, const float* phi, const float* values, const float* voxels, float* sums,
         int samples, int first, int stop) {
#pragma omp parallel for
  for (int i = first; i < stop; ++i) {
    const float x = voxels[3 * i], y = voxels[3 * i + 1], z = voxels[3 * i + 2];
    float total_real = 0, total_imag = 0;
    for (int m = 0; m < samples; ++m) {
      const float real = phi[2 * m] * values[2 * m] + phi[2 * m + 1] * values[2 * m + 1];
      const float imag = phi[2 * m] * values[2 * m + 1] - phi[2 * m + 1] * values[2 * m];
      const float phase = 6.28318531f * (k[3 * m] * x + k[3 * m + 1] * y + k[3 * m + 2] * z);
      const float sine = sinf(phase), cosine = cosf(phase);
      total_real += real * cosine - imag * sine;
      total_imag += real * sine + imag * cosine;
    }
    sums[2 * i] += total_real;
    sums[2 * i + 1] += total_imag;
  }
}
