// A thread owns one element. Neighbouring threads touch neighbouring addresses, so the 32 loads of
// a warp are served as one. The last block may reach past the end, hence the test.
extern "C" __global__ void add(const float* a, const float* b, float* c, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) c[i] = a[i] + b[i];
}
