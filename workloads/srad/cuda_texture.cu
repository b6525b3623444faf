// A thread per pixel, as in the simple kernels, but J and c are read through textures. In 2008 a
// plain load was not cached, so five threads that wanted a pixel each fetched it from memory, and
// only the texture units had a cache. Today's cards serve both kinds of read from the same one.
#include "cuda_simple.cu"
#include "parts/pixel.cuh"

__device__ float fetch(cudaTextureObject_t image, int i) { return tex1Dfetch<float>(image, i); }

__device__ Pixel fetch_pixel(cudaTextureObject_t image, int i, Cross at) {
  return {fetch(image, i), fetch(image, at.north), fetch(image, at.south), fetch(image, at.west),
          fetch(image, at.east)};
}

extern "C" __global__ void coefficient_by_texture(cudaTextureObject_t source, const double* moments,
                                                  float* c, int step, int rows, int cols,
                                                  int area) {
  float speckle = speckle_of(moments, step, area);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  c[i] = coefficient_of(fetch_pixel(source, i, cross_at(i, rows, cols)), speckle);
}

extern "C" __global__ void update_by_texture(cudaTextureObject_t source, cudaTextureObject_t c,
                                             float* target, float rate, int rows, int cols) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= rows * cols) return;
  Cross at = cross_at(i, rows, cols);
  Pixel pixel = fetch_pixel(source, i, at);
  target[i] = updated(pixel, fetch(c, i), fetch(c, at.south), fetch(c, at.east), rate);
}
