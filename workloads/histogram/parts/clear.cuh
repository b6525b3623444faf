// Launched as one block, with a thread for each bin.
extern "C" __global__ void clear(int* counts) { counts[threadIdx.x] = 0; }
