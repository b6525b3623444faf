// The tensor cores' instruction for a warp: a 16 × 8 tile of sums += (16 × 16) · (16 × 8).
//
// An operand's register holds two neighbours along k. With g = lane / 4 and t = lane % 4:
//   a[0], a[1]        rows g and g + 8, at k = 2t;  a[2], a[3]  the same at k = 2t + 8
//   b0, b1            column g, at k = 2t and k = 2t + 8
//   sums[0], sums[1]  row g, columns 2t and 2t + 1;  sums[2], sums[3]  the same in row g + 8
// PTX_T is "f16" or "bf16".

__device__ void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32." PTX_T "." PTX_T
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else  // Turing's instruction is half as deep.
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}
