// As in the wide rung, but with a copy of the bins for each of a warp's 32 lanes. Shared memory has
// 32 banks, and each copy lies wholly in one. So whatever the bytes are, no two lanes want the same
// counter or the same bank.
constexpr int COPIES = 32;
#include "parts/packs.cuh"
