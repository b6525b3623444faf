// One loop labels the points. Another adds up each column of each slab of rows, into sums that
// nothing else touches, so no atomics are needed. D, the number of columns, is a constant.

void begin(const float* start, float* centres, double* sums, int* changed, double* inertia,
           int cells, int k) {
#pragma acc parallel loop gang worker vector deviceptr(start, centres, sums, changed, inertia)
  for (int at = 0; at < cells; ++at) {
    if (at < k * D) centres[at] = start[at];
    sums[at] = 0;
    if (at == 0) *changed = *inertia = 0;
  }
}

void label(const float* points, const float* centres, int* labels, int* changed, int mark, int n,
           int k) {
#pragma acc parallel loop gang worker vector deviceptr(points, centres, labels, changed)
  for (int i = 0; i < n; ++i) {
    int best = 0;
    float least = 0;
    for (int c = 0; c < k; ++c) {
      float distance = 0;
      for (int j = 0; j < D; ++j) {
        float gap = points[i * D + j] - centres[c * D + j];
        distance += gap * gap;
      }
      if (c == 0 || distance < least) {
        least = distance;
        best = c;
      }
    }
    if (mark && labels[i] != best) *changed = mark;
    labels[i] = best;
  }
}

// Column D counts the points.
void accumulate(const float* points, const int* labels, double* sums, int slabs, int n, int k) {
  const int rows = (n + slabs - 1) / slabs;
#pragma acc parallel loop gang worker vector deviceptr(points, labels, sums)
  for (int at = 0; at < slabs * (D + 1); ++at) {
    const int slab = at / (D + 1), j = at % (D + 1);
    for (int i = slab * rows; i < (slab + 1) * rows && i < n; ++i) {
      sums[(slab * k + labels[i]) * (D + 1) + j] += j < D ? points[i * D + j] : 1.0f;
    }
  }
}

// Adds up each sum over all slabs, clears it for the next pass, and moves the centres.
void update(double* sums, double* totals, float* centres, float* chosen_by, int* sizes, int slabs,
            int k) {
  const int cells = k * (D + 1);
#pragma acc parallel loop gang worker vector deviceptr(sums, totals)
  for (int at = 0; at < cells; ++at) {
    double total = 0;
    for (int slab = 0; slab < slabs; ++slab) {
      total += sums[slab * cells + at];
      sums[slab * cells + at] = 0;
    }
    totals[at] = total;
  }
#pragma acc parallel loop gang worker vector deviceptr(totals, centres, chosen_by, sizes)
  for (int at = 0; at < k * D; ++at) {
    const int c = at / D, j = at % D;
    const double count = totals[c * (D + 1) + D];
    chosen_by[at] = centres[at];
    if (count > 0) centres[at] = totals[c * (D + 1) + j] / count;
    if (j == 0) sizes[c] = count;
  }
}

void measure(const float* points, const float* centres, const int* labels, double* inertia, int n) {
  double sum = 0;
#pragma acc parallel loop gang worker vector reduction(+ : sum) deviceptr(points, centres, labels)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < D; ++j) {
      double gap = points[i * D + j] - centres[labels[i] * D + j];
      sum += gap * gap;
    }
  }
#pragma acc serial deviceptr(inertia)
  *inertia += sum;
}
