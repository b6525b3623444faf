// A block of 256 threads owns a row. It reads the row twice, the second time from the cache.
#include <cuda_bf16.h>

extern "C" __global__ void normalise_row(const __nv_bfloat16* x, const __nv_bfloat16* weight,
                                         __nv_bfloat16* y, int width, float epsilon) {
  __shared__ float warp_sums[8];
  x += (size_t)blockIdx.x * width;
  y += (size_t)blockIdx.x * width;

  float sum = 0;
  for (int column = threadIdx.x; column < width; column += blockDim.x) {
    float value = __bfloat162float(x[column]);
    sum += value * value;
  }
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __shfl_down_sync(0xffffffff, sum, distance);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();

  sum = 0;
  for (int warp = 0; warp < 8; warp++) sum += warp_sums[warp];
  float scale = rsqrtf(sum / width + epsilon);
  for (int column = threadIdx.x; column < width; column += blockDim.x)
    y[column] =
        __float2bfloat16(__bfloat162float(x[column]) * scale * __bfloat162float(weight[column]));
}
