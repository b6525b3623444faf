// Three loops, with the scores stored in float32 between them. An iteration owns a row, which is
// one query of one head. Causal rows differ in length, so threads take them in turn.
#include <halves.h>
#include <math.h>

static int visible(int row, int queries, int keys, int causal) {
  return causal ? row % queries + 1 : keys;
}

void score(const T* q, const T* k, float* scores, int rows, int queries, int keys, int d,
           int causal) {
#pragma omp parallel for schedule(static, 1)
  for (int row = 0; row < rows; ++row) {
    const int head = row / queries;
    for (int j = 0; j < visible(row, queries, keys, causal); ++j) {
      float sum = 0;
      for (int c = 0; c < d; ++c)
        sum += widen(q[row * d + c]) * widen(k[(head * keys + j) * d + c]);
      scores[row * keys + j] = sum / sqrtf(d);
    }
  }
}

// Subtracting the row's top score keeps the powers from overflowing.
void softmax(float* scores, int rows, int queries, int keys, int causal) {
#pragma omp parallel for schedule(static, 1)
  for (int row = 0; row < rows; ++row) {
    const int seen = visible(row, queries, keys, causal);
    float *own = scores + row * keys, top = own[0], total = 0;
    for (int j = 0; j < seen; ++j) top = own[j] > top ? own[j] : top;
    for (int j = 0; j < seen; ++j) total += own[j] = expf(own[j] - top);
    for (int j = 0; j < seen; ++j) own[j] /= total;
  }
}

void average(const float* weights, const T* v, T* out, int rows, int queries, int keys, int d,
             int causal) {
#pragma omp parallel for schedule(static, 1)
  for (int row = 0; row < rows; ++row) {
    const int head = row / queries;
    for (int c = 0; c < d; ++c) {
      float sum = 0;
      for (int j = 0; j < visible(row, queries, keys, causal); ++j)
        sum += weights[row * keys + j] * widen(v[(head * keys + j) * d + c]);
      out[row * d + c] = narrow(T, sum);
    }
  }
}
