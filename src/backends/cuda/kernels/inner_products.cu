// One matrix instruction at a time on the caller's bits, with no other arithmetic. A block makes 64
// rows by 8 columns. Lane 4g + t of a warp holds words t and t + 4 of rows g and g + 8 of the
// warp's 16, and their sums in columns 2t and 2t + 1.
#include "backends/cuda/kernels/built_for.cuh"
#include "backends/cuda/kernels/inner_products.hpp"

namespace assay::cuda {
namespace {

constexpr int kRows = 64;
constexpr int kColumns = 16;
constexpr int kThreads = 128;

#ifdef __CUDA_ARCH__
constexpr int kArch = __CUDA_ARCH__ / 10;
#else
constexpr int kArch = 0;
#endif

// FP8 takes PTX 8.4 on Ada, and from Hopper on the compiler makes it of FP16 instructions.
constexpr bool kHasFp8 = kToolkit >= 124;

__host__ __device__ constexpr int mma_words(ProductType type, int arch) {
  if (type == ProductType::kFp16 || type == ProductType::kFp16Sums) return arch < 80 ? 4 : 8;
  if (type == ProductType::kTf32 || type == ProductType::kBf16) return arch < 80 ? 0 : 8;
  return kHasFp8 && arch >= 89 ? 8 : 0;
}

#define ASSAY_FOUR_SUMS "{%0,%1,%2,%3}"
#define ASSAY_TWO_SUMS "{%0,%1}"
#define ASSAY_SUMS "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
#define ASSAY_A "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3])

#define ASSAY_MMA(name, sums, operands)                                      \
  asm volatile("mma.sync.aligned." name " " sums ", " operands ", " sums ";" \
               : ASSAY_SUMS                                                  \
               : ASSAY_A, "r"(b0), "r"(b1))
#define ASSAY_WIDE "{%4,%5,%6,%7}, {%8,%9}"
#define ASSAY_NARROW "{%4,%5}, {%8}"

template <ProductType kType>
__device__ void mma(std::uint32_t* d, const std::uint32_t* a, std::uint32_t b0, std::uint32_t b1) {
  if constexpr (kType == ProductType::kFp16 && kArch < 80) {
    ASSAY_MMA("m16n8k8.row.col.f32.f16.f16.f32", ASSAY_FOUR_SUMS, ASSAY_NARROW);
  } else if constexpr (kType == ProductType::kFp16Sums && kArch < 80) {
    ASSAY_MMA("m16n8k8.row.col.f16.f16.f16.f16", ASSAY_TWO_SUMS, ASSAY_NARROW);
  } else if constexpr (kType == ProductType::kFp16Sums) {
    ASSAY_MMA("m16n8k16.row.col.f16.f16.f16.f16", ASSAY_TWO_SUMS, ASSAY_WIDE);
  } else if constexpr (kType == ProductType::kTf32) {
    ASSAY_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", ASSAY_FOUR_SUMS, ASSAY_WIDE);
  } else if constexpr (kType == ProductType::kFp16) {
    ASSAY_MMA("m16n8k16.row.col.f32.f16.f16.f32", ASSAY_FOUR_SUMS, ASSAY_WIDE);
  } else if constexpr (kType == ProductType::kBf16) {
    ASSAY_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", ASSAY_FOUR_SUMS, ASSAY_WIDE);
  } else if constexpr (kType == ProductType::kE4m3) {
    ASSAY_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", ASSAY_FOUR_SUMS, ASSAY_WIDE);
  } else {
    ASSAY_MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", ASSAY_FOUR_SUMS, ASSAY_WIDE);
  }
}

#define ASSAY_WGMMA(name, sums, options)                                                   \
  asm volatile(                                                                            \
      "wgmma.fence.sync.aligned;"                                                          \
      "wgmma.mma_async.sync.aligned." name " " sums ", {%4,%5,%6,%7}, %8, 1, 1, 1" options \
      "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"                \
      : ASSAY_SUMS                                                                         \
      : ASSAY_A, "l"(descriptor)                                                           \
      : "memory")

// B goes through shared memory, unswizzled: the first 16 bytes of each row, then the second 16.
template <ProductType kType>
__device__ void wgmma([[maybe_unused]] std::uint32_t* d, [[maybe_unused]] const std::uint32_t* a,
                      [[maybe_unused]] std::uint32_t b0, [[maybe_unused]] std::uint32_t b1) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ alignas(128) std::uint32_t b[64];
  __syncthreads();
  if (threadIdx.x < 64) b[threadIdx.x] = threadIdx.x < 32 ? b0 : b1;
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
  __syncthreads();
  const std::uint64_t descriptor =
      (__cvta_generic_to_shared(b) & 0x3ffff) >> 4 | 8ULL << 16 | 8ULL << 32;
  if constexpr (kType == ProductType::kFp16Sums) {
    ASSAY_WGMMA("m64n8k16.f16.f16.f16", ASSAY_TWO_SUMS, ", 0");
  } else if constexpr (kType == ProductType::kTf32) {
    ASSAY_WGMMA("m64n8k8.f32.tf32.tf32", ASSAY_FOUR_SUMS, "");
  } else if constexpr (kType == ProductType::kFp16) {
    ASSAY_WGMMA("m64n8k16.f32.f16.f16", ASSAY_FOUR_SUMS, ", 0");
  } else if constexpr (kType == ProductType::kBf16) {
    ASSAY_WGMMA("m64n8k16.f32.bf16.bf16", ASSAY_FOUR_SUMS, ", 0");
  } else if constexpr (kType == ProductType::kE4m3) {
    ASSAY_WGMMA("m64n8k32.f32.e4m3.e4m3", ASSAY_FOUR_SUMS, "");
  } else {
    ASSAY_WGMMA("m64n8k32.f32.e5m2.e5m2", ASSAY_FOUR_SUMS, "");
  }
#endif
}

template <ProductType kType, bool kWgmma>
__global__ void __launch_bounds__(kThreads) inner_products(const ProductJob job) {
  constexpr int kWords = mma_words(kType, kArch);
  if constexpr (kWords > 0) {
    const int group = threadIdx.x % 32 / 4;
    const int place = threadIdx.x % 4;
    const int row = blockIdx.x * kRows + threadIdx.x / 32 * 16 + group;
    const int column = blockIdx.y * 8;
    const std::uint32_t* upper = job.a + row * job.row_words + place;
    const std::uint32_t* lower = upper + 8 * job.row_words;
    const std::uint32_t* b =
        job.b + (blockIdx.x * kColumns + column + group) * job.row_words + place;
    std::uint32_t* c = job.c + row * kColumns + column + place * 2;
    constexpr int kPlaces[] = {0, 1, 8 * kColumns, 8 * kColumns + 1};
    constexpr bool kPacked = kType == ProductType::kFp16Sums;

    std::uint32_t d[4] = {};
    for (int i = 0; i < 4; ++i)
      d[kPacked ? i / 2 : i] |= c[kPlaces[i]] << (kPacked ? i % 2 * 16 : 0);
#pragma unroll 1
    for (int first = 0; first < job.row_words; first += kWords) {
      const int second = first + kWords - 4;
      const std::uint32_t a[] = {upper[first], lower[first], upper[second], lower[second]};
      if constexpr (kWgmma) {
        wgmma<kType>(d, a, b[first], b[second]);
      } else {
        mma<kType>(d, a, b[first], b[second]);
      }
    }
    for (int i = 0; i < 4; ++i) c[kPlaces[i]] = kPacked ? d[i / 2] >> i % 2 * 16 & 0xffff : d[i];
  }
}

template <bool kWgmma>
auto* kernel_for(ProductType type) {
  constexpr void (*kKernels[])(ProductJob) = {
      inner_products<ProductType::kTf32, kWgmma>, inner_products<ProductType::kFp16, kWgmma>,
      inner_products<ProductType::kBf16, kWgmma>, inner_products<ProductType::kE4m3, kWgmma>,
      inner_products<ProductType::kE5m2, kWgmma>, inner_products<ProductType::kFp16Sums, kWgmma>};
  return kKernels[static_cast<int>(type)];
}

}  // namespace

int product_bytes(ProductType type, bool wgmma) {
  auto* kernel = wgmma ? kernel_for<true>(type) : kernel_for<false>(type);
  const int arch = built_for(kernel);
  if (arch == 0) return 0;
  // Only sm_90a code has wgmma. Elsewhere the kernel is empty, and takes no shared memory.
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, kernel);
  return wgmma && attributes.sharedSizeBytes == 0 ? 0 : mma_words(type, arch) * 4;
}

void launch_products(ProductType type, bool wgmma, int tiles, const ProductJob& job) {
  auto* kernel = wgmma ? kernel_for<true>(type) : kernel_for<false>(type);
  kernel<<<dim3(tiles, kColumns / 8), kThreads>>>(job);
}

}  // namespace assay::cuda
