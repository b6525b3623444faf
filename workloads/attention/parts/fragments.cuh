// Getting halves into registers, for either kind of tensor-core instruction.
#ifndef FRAGMENTS
#define FRAGMENTS

#define QUOTED(text) #text
#define STRING(macro) QUOTED(macro)
#define HALF STRING(PTX_TYPE)  // "f16" or "bf16"

__device__ unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Two floats, rounded to T, in one register.
__device__ unsigned pair_of(float low, float high) {
  unsigned pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn." HALF "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
#else
  pair = __half_as_ushort(T(low)) | unsigned(__half_as_ushort(T(high))) << 16;
#endif
  return pair;
}

// Four 8×8 matrices from shared memory. Lanes 8m to 8m + 7 give the addresses of matrix m's rows.
__device__ void load_matrices(unsigned* to, unsigned row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

#endif
