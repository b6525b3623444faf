// The kernel of cuda_registers.cu, compiled with PACK = 4 where the rows' lengths allow. One load
// from global memory, and one test of the bounds, then serve four elements.
#include "parts/thread_tiles.cuh"
// The loop, which uses that arithmetic.
#include "parts/steps.cuh"
