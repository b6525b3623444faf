// A thread owns a cell. Its neighbours' loads are other threads' too, so the cache serves most.
extern "C" __global__ void step(const float* source, float* target, int rows, int columns,
                                float rate) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x, i = at / columns, j = at % columns;
  if (i >= rows) return;
  const float north = source[i > 0 ? at - columns : at];
  const float south = source[i < rows - 1 ? at + columns : at];
  const float west = source[j > 0 ? at - 1 : at];
  const float east = source[j < columns - 1 ? at + 1 : at];
  target[at] = source[at] + rate * (north + south + west + east - 4 * source[at]);
}
