// The compiler spreads the loop over blocks (gangs), warps (workers) and lanes (vectors).
void add(const float* a, const float* b, float* c, int count) {
#pragma acc parallel loop gang worker vector deviceptr(a, b, c)
  for (int i = 0; i < count; ++i) c[i] = a[i] + b[i];
}
