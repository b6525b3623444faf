// A thread owns one element. Neighbouring threads touch neighbouring addresses, so the 32 loads of
// a warp are served as one. The last block may reach past the end, hence the test.
// T is the type of an element, such as float, and is defined when the kernel is compiled.
extern "C" __global__ void add(const T* a, const T* b, T* c, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) c[i] = a[i] + b[i];
}
