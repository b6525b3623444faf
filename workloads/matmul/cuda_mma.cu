// A warp owns 64 × 32 elements of c, and tensor cores do its arithmetic: one `mma` instruction
// makes 2,048 multiply-adds, where an ordinary one makes 32.
#include "parts/warp_tiles.cuh"
// The loop, which uses that arithmetic.
#include "parts/steps.cuh"
