// Hopper's asynchronous instructions, each under a name: barriers in shared memory, bulk copies by
// the copy engine (TMA), and the matrix product of a warpgroup, which is four warps.

__device__ unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// A phase of this barrier ends when all its arrivals, and all the bytes announced, have come.
struct Barrier {
  unsigned long long state;

  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                 : "memory");
  }

  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)),
                 "r"(bytes)
                 : "memory");
  }

  // At the same barrier in that block of the cluster.
  __device__ void arrive_in(int block) {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(shared_address(this)),
        "r"(block)
        : "memory");
  }

  // Until the phase of that number has ended. Phase -1 has, when the barrier starts.
  __device__ void wait(unsigned phase) {
    for (int ended = 0; !ended;) {
      asm volatile(
          "{ .reg .pred ended; mbarrier.try_wait.parity.shared.b64 ended, [%1], %2;"
          "selp.b32 %0, 1, 0, ended; }"
          : "=r"(ended)
          : "r"(shared_address(this)), "r"(phase % 2)
          : "memory");
    }
  }
};

__device__ void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Lets the copy engine see this thread's earlier writes to shared memory.
__device__ void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Starts to copy a box of a matrix into shared memory. Its bytes are counted at the barrier.
__device__ void fetch(void* box, const TensorMap& matrix, int top, int left, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(box)),
      "l"(&matrix), "r"(left), "r"(top), "r"(shared_address(&barrier))
      : "memory");
}

// The same, with one read serving the box and the barrier of every block in the cluster.
__device__ void fetch_for_cluster(void* box, const TensorMap& matrix, int top, int left,
                                  Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(shared_address(box)),
      "l"(&matrix), "r"(left), "r"(top), "r"(shared_address(&barrier)),
      "h"((unsigned short)((1 << CLUSTER) - 1))
      : "memory");
}

// Starts to copy a box from shared memory into a matrix.
__device__ void send(const void* box, const TensorMap& matrix, int top, int left) {
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%1, {%2, %3}], [%0];"
      "cp.async.bulk.commit_group;" ::"r"(shared_address(box)),
      "l"(&matrix), "r"(left), "r"(top)
      : "memory");
}

// Until all but the last PENDING boxes that this thread sent have been read.
template <int PENDING>
__device__ void wait_for_sends() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

// Rounds a warp's 16 × 16 sums to T, and stores them in shared memory as four squares of 8 × 8.
// Each lane gives the address of one of their 32 rows.
__device__ void store_square(T* row, const float* sums) {
  unsigned pairs[4];
  for (int i = 0; i < 4; ++i)
    asm("cvt.rn." PTX_T "x2.f32 %0, %1, %2;"
        : "=r"(pairs[i])
        : "f"(sums[2 * i + 1]), "f"(sums[2 * i]));
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(row)),
      "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
      : "memory");
}

// Tells the tensor cores where an operand lies: in boxes with swizzled rows of 128 bytes, so 1,024
// bytes to each eight rows, and `box_bytes` from one box to the next. The fields count 16 bytes.
__device__ unsigned long long describe(const T* first, unsigned box_bytes) {
  constexpr unsigned long long SWIZZLE_128 = 1ull << 62, EIGHT_ROWS = 1024ull / 16 << 32;
  return SWIZZLE_128 | EIGHT_ROWS | box_bytes / 16 << 16 | shared_address(first) % (1 << 18) / 16;
}

#define SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SUMS_16(i) SUMS_4(i), SUMS_4(i + 4), SUMS_4(i + 8), SUMS_4(i + 12)
#define SUMS_64(i) SUMS_16(i), SUMS_16(i + 16), SUMS_16(i + 32), SUMS_16(i + 48)

// Starts (64 × 16) · (16 × 256), both stored by rows, which is added to the sums or replaces them.
// Each warp holds 16 rows of sums, as 32 tiles in the layout that mma.cuh describes.
__device__ void start_product(float (&sums)[128], unsigned long long a, unsigned long long b,
                              bool add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %130, 0;"
      "wgmma.mma_async.sync.aligned.m64n256k16.f32." PTX_T "." PTX_T
      " {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, "
      "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, "
      "%36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, "
      "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65, %66, %67, %68, %69, "
      "%70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, "
      "%87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, "
      "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, "
      "%117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127},"
      " %128, %129, add, 1, 1, 0, 1; }"  // Neither is negated, and the rows of b run along n.
      : SUMS_64(0), SUMS_64(64)
      : "l"(a), "l"(b), "r"(int(add)));
}

__device__ void begin_batch() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void end_batch() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Until all but the last PENDING batches of products are done. Naming the sums keeps the compiler
// from reading them any sooner.
template <int PENDING>
__device__ void wait_for_batches(float (&sums)[128]) {
  asm volatile("wgmma.wait_group.sync.aligned %128;"
               : SUMS_64(0), SUMS_64(64)
               : "n"(PENDING)
               : "memory");
}
