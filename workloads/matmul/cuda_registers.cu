// A thread owns 8 × 8 elements of c, so each value that it reads from shared memory serves eight
// multiply-adds. Loads from global memory still move one element each.
#include "parts/thread_tiles.cuh"
// The loop, which uses that arithmetic.
#include "parts/steps.cuh"
