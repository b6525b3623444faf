// One kernel for each kind of problem. cuda_tuned.py chooses, and each header explains its own.

#if THREAD_TILES  // float32, and bfloat16 where the tensor cores lack it.
#include "parts/thread_tiles.cuh"
#elif WARP_TILES  // Half types, on any card but Hopper.
#include "parts/warp_tiles.cuh"
#elif WGMMA  // Half types on Hopper.
#include "parts/wgmma.cuh"
#elif SKINNY  // Half types, with few rows.
#include "parts/skinny.cuh"
#endif

#if THREAD_TILES || WARP_TILES
#include "parts/pipeline.cuh"
#endif

#if PADS
#include "parts/pad.cuh"
#endif
