// The compiler spreads the loop over blocks (gangs), warps (workers) and lanes (vectors), and
// merges their sums. `total` is on the device, so another region stores the result there.
void reduce(const T* terms, double* total, int count) {
  double sum = 0;
#pragma acc parallel loop gang worker vector reduction(+ : sum) deviceptr(terms)
  for (int i = 0; i < count; ++i) sum += terms[i];
#pragma acc serial deviceptr(total)
  *total = sum;
}
