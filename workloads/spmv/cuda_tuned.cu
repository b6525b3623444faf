// A block owns one tile of the merge path (see tiles.py), so every block has the same work. First
// its threads multiply the tile's entries, in order and whatever their rows, which coalesces the
// loads and keeps many in flight. Then they sum each row's products from shared memory. A tile's
// first and last rows may be shared with its neighbours, so they are zeroed and then added to.

// A thread looks at ROWS_EACH rows, and tells each tile that begins in one of them. The last row is
// also the first of a tile past the end, so that every tile has a next one.
extern "C" __global__ void partition(const int* __restrict__ starts, int* first_rows, T* y,
                                     int rows, int tiles) {
  const int first = blockIdx.x * blockDim.x * ROWS_EACH + threadIdx.x;
  int from[ROWS_EACH], to[ROWS_EACH];
  for (int k = 0; k < ROWS_EACH; ++k) {
    const int row = min(first + k * blockDim.x, rows - 1);
    from[k] = (starts[row] + row + TILE - 1) / TILE;
    to[k] = max((starts[row + 1] + row) / TILE, row == rows - 1 ? tiles : 0);
  }
#pragma unroll
  for (int k = 0; k < ROWS_EACH; ++k) {
    const int row = first + k * blockDim.x;
    if (row >= rows || from[k] > to[k]) continue;
    y[row] = 0;
    for (int tile = from[k]; tile <= to[k]; ++tile) first_rows[tile] = row;
  }
}

// 1,536 threads on a multiprocessor leave each 40 registers. With fewer, its loads overlap less.
extern "C" __global__ void __launch_bounds__(BLOCK, 1536 / BLOCK)
    multiply(const int* __restrict__ starts, const int* __restrict__ columns,
             const T* __restrict__ values, const T* __restrict__ x, T* __restrict__ y,
             const int* __restrict__ first_rows, int entries) {
  __shared__ T products[BLOCK * EACH];
  const int tile = blockIdx.x, first = first_rows[tile], last = first_rows[tile + 1];
  const int begin = tile * TILE - first, end = min((tile + 1) * TILE - last, entries);
  // Loading starts a little early, at the start of a cache line. TILE leaves room for that.
  const int base = begin & -32;

  // The matrix is read once, so it is marked to leave the caches first, and x stays in them.
  int column[EACH];
  T value[EACH];
  for (int k = 0; k < EACH; ++k) {
    const int i = min(base + k * BLOCK + int(threadIdx.x), max(end - 1, 0));
    column[k] = __ldcs(&columns[i]);
    value[k] = __ldcs(&values[i]);
  }
  // The fewer rows the tile has, the more lanes share each: a power of two, up to a warp.
  const int shift = min(5, 31 - __clz(BLOCK / (last - first + 1) | 1));
  const int lanes = 1 << shift, lane = threadIdx.x & (lanes - 1);
  int row = first + (threadIdx.x >> shift);
  int from = starts[min(row, last + 1)], to = starts[min(row, last) + 1];
  for (int k = 0; k < EACH; ++k) products[k * BLOCK + threadIdx.x] = value[k] * x[column[k]];
  __syncthreads();

  while (__any_sync(~0u, row <= last)) {
    T sum = 0;
    for (int i = max(from, begin) + lane; i < min(to, end); i += lanes) sum += products[i - base];
    for (int gap = lanes / 2; gap; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
    if (lane == 0 && (row == first || row == last)) {
      atomicAdd(&y[row], sum);
    } else if (lane == 0 && row < last) {
      y[row] = sum;
    }
    row += BLOCK >> shift;
    if (row <= last) {
      from = starts[row];
      to = starts[row + 1];
    } else {
      to = 0;
    }
  }
}
