// Three kernels, with the scores stored in float32 between them. A row is one query of one head,
// and under a causal mask, query i sees only keys 0 to i.
__device__ int visible(int row, int queries, int keys, int causal) {
  return causal ? row % queries + 1 : keys;
}

// A block owns a row, and each score is one thread's dot product.
extern "C" __global__ void score(const T* q, const T* k, float* scores, int queries, int keys,
                                 int d, int causal) {
  const int row = blockIdx.x, head = row / queries;
  for (int j = threadIdx.x; j < visible(row, queries, keys, causal); j += blockDim.x) {
    float sum = 0;
    for (int c = 0; c < d; ++c) sum += float(q[row * d + c]) * float(k[(head * keys + j) * d + c]);
    scores[row * keys + j] = sum / sqrtf(d);
  }
}

// A warp owns a row. Subtracting the row's top score keeps the powers from overflowing.
extern "C" __global__ void softmax(float* scores, int queries, int keys, int causal) {
  const int row = blockIdx.x, seen = visible(row, queries, keys, causal);
  scores += row * keys;
  float top = scores[0], total = 0;
  for (int j = threadIdx.x; j < seen; j += 32) top = fmaxf(top, scores[j]);
  for (int lanes = 16; lanes; lanes /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, lanes));
  for (int j = threadIdx.x; j < seen; j += 32) total += expf(scores[j] - top);
  for (int lanes = 16; lanes; lanes /= 2) total += __shfl_xor_sync(~0u, total, lanes);
  __syncwarp();  // Every lane has read scores[0].
  for (int j = threadIdx.x; j < seen; j += 32) scores[j] = expf(scores[j] - top) / total;
}

// A thread owns one element of the output.
extern "C" __global__ void average(const float* weights, const T* v, T* out, int queries, int keys,
                                   int d, int causal) {
  const int row = blockIdx.x, head = row / queries, c = threadIdx.x;
  float sum = 0;
  for (int j = 0; j < visible(row, queries, keys, causal); ++j)
    sum += weights[row * keys + j] * float(v[(head * keys + j) * d + c]);
  out[row * d + c] = T(sum);
}
