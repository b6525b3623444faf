// An iteration owns one element of the source. Neighbouring lanes read along a row, but write down
// a column, and only the caches make up for that. T is the type of an element.
void transpose(const T* source, T* target, int rows, int columns, int turns) {
#pragma acc parallel loop gang worker vector deviceptr(source, target)
  for (int at = 0; at < rows * columns; ++at) {
    const int row = at / columns;
    // Each turn reads another cache line.
    for (int turn = 0, column = at % columns; turn < turns; ++turn) {
      target[column * rows + row] = source[row * columns + column];
      column = (column + 32) % columns;
    }
  }
}
