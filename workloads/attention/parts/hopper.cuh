// Hopper's asynchronous instructions: barriers in shared memory, bulk copies, and products by a
// warpgroup of four warps.
#include "fragments.cuh"

// A barrier completes a phase when all its arrivals, and all the bytes that it expects, have come.
struct Barrier {
  unsigned long long state;

  __device__ void start(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals));
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :
                 : "r"(shared_address(this)), "r"(bytes)
                 : "memory");
  }
  // Phases count from 0. Only their parity is kept, so phase -1 has always completed.
  __device__ void wait(int phase) {
    unsigned done;
    do {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(shared_address(this)), "r"(phase & 1)
          : "memory");
    } while (!done);
  }
};

// A panel is 128 rows of 64 halves. The copy engine swizzles it as the tensor cores expect: a row's
// 16-byte pieces are permuted by the row's number, so that a column's lie in different banks.
struct alignas(1024) Panel {
  unsigned char rows[128][128];

  __device__ unsigned address_of(int row, int piece) const {
    return shared_address(&rows[row][(piece ^ row % 8) * 16]);
  }
  // What lies outside the array arrives as zeros.
  __device__ void fetch(const TensorMap& array, int head, int row, int column, Barrier& full) {
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3, %4}], [%5];"
        :
        : "r"(shared_address(this)), "l"(&array), "r"(column), "r"(row), "r"(head),
          "r"(shared_address(&full))
        : "memory");
  }
};

// How a product finds an operand in panels: its address, the step to the next panel, and the step
// to the next 8 rows, all in units of 16 bytes; and the kind of swizzle.
__device__ unsigned long long descriptor(const Panel* panels, int offset) {
  const unsigned low = (shared_address(panels) & 0x3FFFF) / 16 + (sizeof(Panel) / 16 << 16);
  return (1ull << 62 | 1024ull / 16 << 32) | (low + offset / 16);
}

#define EACH_4(x, i) "+f"(x[i]), "+f"(x[i + 1]), "+f"(x[i + 2]), "+f"(x[i + 3])
#define EACH_16(x, i) EACH_4(x, i), EACH_4(x, i + 4), EACH_4(x, i + 8), EACH_4(x, i + 12)
#define EACH_32(x, i) EACH_16(x, i), EACH_16(x, i + 16)
#define FIRST_32                                                                          \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, " \
  "%19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SECOND_32                                                                         \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, " \
  "%49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

// Starts result (64×128) = a (64×16, in registers) · b, or += with `add`. b is stored as 128 rows
// of 16, or with TRANSPOSED as 16 rows of 128.
template <int TRANSPOSED>
__device__ void multiply(float (&result)[64], const unsigned* a, unsigned long long b, int add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %69, 0; "
      "wgmma.mma_async.sync.aligned.m64n128k16.f32." HALF "." HALF " {" FIRST_32 ", " SECOND_32
      "}, {%64, %65, %66, %67}, %68, p, 1, 1, %70; }"
      : EACH_32(result, 0), EACH_32(result, 32)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(add), "n"(TRANSPOSED));
}

// The same for a result of 64×64.
template <int TRANSPOSED>
__device__ void multiply(float (&result)[32], const unsigned* a, unsigned long long b, int add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %37, 0; "
      "wgmma.mma_async.sync.aligned.m64n64k16.f32." HALF "." HALF " {" FIRST_32
      "}, {%32, %33, %34, %35}, %36, p, 1, 1, %38; }"
      : EACH_32(result, 0)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(add), "n"(TRANSPOSED));
}

// Keeps the compiler from moving its own uses of these registers across this point.
template <int N>
__device__ void pin(float (&values)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("" : "+f"(values[i])::"memory");
}
template <int N>
__device__ void pin(unsigned (&values)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) asm volatile("" : "+r"(values[i])::"memory");
}

// Products are started in batches, which finish in order.
__device__ void open_batch() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ void close_batch() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int STILL_RUNNING, int N>
__device__ void await_batch(float (&result)[N]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(STILL_RUNNING) : "memory");
  pin(result);
}
