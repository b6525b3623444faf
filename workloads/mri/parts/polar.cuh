constexpr float TURN = 6.28318531f;

// A sample whose weight w = conj(φ)·value is in polar form. Its term is then
//   w·e^{it} = |w|·e^{i(t + arg w)}
// which takes five multiply-adds, where the complex product takes seven.
struct Polar {
  float4 wave;  // 2πk in x, y and z, and the weight's angle in w.
  float magnitude;
};

// Reads sample m. Past the last sample the magnitude is 0, so the term adds nothing.
__device__ Polar polar(const float* k, const float2* phi, const float2* values, int m,
                       int samples) {
  if (m >= samples) return {};
  const float2 p = phi[m], v = values[m];
  const float real = p.x * v.x + p.y * v.y, imag = p.x * v.y - p.y * v.x;
  return {{TURN * k[3 * m], TURN * k[3 * m + 1], TURN * k[3 * m + 2], atan2f(imag, real)},
          hypotf(real, imag)};
}
