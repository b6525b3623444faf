// The simple kernels' arithmetic for one pixel, as functions. The rungs all use it, and differ in
// where the values come from.

// J at a pixel and at its four neighbours.
struct Pixel {
  float j, north, south, west, east;
};

// q0², from an iteration's sums. Every thread of the block must call this, since it has a barrier.
__device__ float speckle_of(const double* moments, int step, int area) {
  __shared__ float speckle;
  if (threadIdx.x == 0) {
    double mean = moments[2 * step] / area;
    speckle = (moments[2 * step + 1] / area - mean * mean) / (mean * mean);
  }
  __syncthreads();
  return speckle;
}

__device__ float coefficient_of(Pixel p, float speckle) {
  float dn = p.north - p.j, ds = p.south - p.j, dw = p.west - p.j, de = p.east - p.j;
  float total = dn + ds + dw + de, around = p.north + p.south + p.west + p.east;
  float variation = 8 * (dn * dn + ds * ds + dw * dw + de * de) - total * total;
  float local = variation / (around * around);
  return speckle > 0 ? fminf(speckle * (1 + speckle) / (speckle * speckle + local), 1) : 0;
}

__device__ float updated(Pixel p, float c, float c_south, float c_east, float rate) {
  float dn = p.north - p.j, ds = p.south - p.j, dw = p.west - p.j, de = p.east - p.j;
  return p.j + rate * (c * (dn + dw) + c_south * ds + c_east * de);
}
