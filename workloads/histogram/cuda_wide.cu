// The rungs before this one load a byte at a time, so too few bytes are on their way from memory,
// and saving atomics gains nothing. This goes back to the private rung, and loads 16 bytes at once.
constexpr int COPIES = 1;
#include "parts/packs.cuh"
