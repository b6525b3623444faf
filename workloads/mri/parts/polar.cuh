constexpr float TURN = 6.28318531f;

// w·e^{it} is |w|·e^{i(t + arg w)}, which takes five multiply-adds where the product takes seven.
struct Polar {
  float4 wave;  // 2πk, and arg w.
  float size;
};

// Past the last sample, the size is 0.
__device__ Polar polar(const float* k, const float2* phi, const float2* values, int m,
                       int samples) {
  if (m >= samples) return {};
  const float2 p = phi[m], v = values[m];
  const float real = p.x * v.x + p.y * v.y, imag = p.x * v.y - p.y * v.x;
  return {{TURN * k[3 * m], TURN * k[3 * m + 1], TURN * k[3 * m + 2], atan2f(imag, real)},
          hypotf(real, imag)};
}
