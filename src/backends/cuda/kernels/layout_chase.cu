#include <type_traits>

#include "backends/cuda/kernels/hop_timer.cuh"
#include "backends/cuda/kernels/layout_chase.hpp"

namespace assay::cuda {
namespace {

constexpr int kThreads = 1024;

__constant__ std::uint32_t constant_links[kConstantMemory / 4];

// A node's words come from neighbouring lanes, and so reach L2 as one store.
__global__ void link_layout(char* memory, Layout layout, std::uint64_t base, int words) {
  const std::int64_t thread = std::int64_t{blockIdx.x} * kThreads + threadIdx.x;
  const std::int64_t position = thread / words;
  if (position >= layout.nodes()) return;
  reinterpret_cast<std::uint64_t*>(memory + offset_in(layout, position))[thread % words] =
      base + offset_in(layout, position + 1);
}

template <Route kRoute, class Address>
__device__ void hop(Address& node) {
  if constexpr (kRoute == Route::kThroughL1) {
    asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(node) : : "memory");
  } else if constexpr (kRoute == Route::kPastL1) {
    asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(node) : : "memory");
  } else {
    node = *reinterpret_cast<const Address*>(reinterpret_cast<const char*>(constant_links) + node);
  }
}

// The whole block warms the caches in the order of the chase, as one thread would, but sooner.
// Expected SASS: a loop of kHopsPerPassLoop LDG.E.64, LDG.E.64.STRONG.GPU or LDC.
template <Route kRoute>
__global__ void __launch_bounds__(kThreads, 1) layout_chase(const LayoutJob job) {
  using Address = std::conditional_t<kRoute == Route::kConstant, std::uint32_t, std::uint64_t>;
  const int sm = this_sm();
  if (!__syncthreads_or(threadIdx.x == 0 && sm == job.sm && atomicExch(job.claimed, 0) != 0))
    return;

  const Address origin =
      kRoute == Route::kConstant ? 0 : reinterpret_cast<std::uint64_t>(job.memory);
  const std::int64_t nodes = job.layout.nodes();
  for (int lap = 0; lap < job.warm_laps; ++lap) {
    for (std::int64_t first = 0; first < nodes; first += kThreads) {
      Address node = origin + offset_in(job.layout, min(first + threadIdx.x, nodes - 1));
      hop<kRoute>(node);
      if (__syncthreads_or(node == 1)) return;  // Waits for the loads; no link is odd.
    }
  }
  // Were the start the same for all lanes, the compiler could use the uniform datapath's loads.
  const Address start = origin + offset_in(job.layout, threadIdx.x);
  if (threadIdx.x != 0) return;
  time_passes(start, origin, job.passes, [](Address& node) { hop<kRoute>(node); });
}

}  // namespace

void launch_link_layout(char* memory, const Layout& layout, std::uint64_t base, Bytes bytes) {
  const int words = static_cast<int>(bytes / 8);
  const auto blocks = static_cast<unsigned>((layout.nodes() * words + kThreads - 1) / kThreads);
  link_layout<<<blocks, kThreads>>>(memory, layout, base, words);
}

char* constant_memory() {
  void* address = nullptr;
  cudaGetSymbolAddress(&address, constant_links);
  return static_cast<char*>(address);
}

void launch_layout_chase(Route route, int blocks, Bytes shared, const LayoutJob& job) {
  auto* kernel = route == Route::kThroughL1 ? layout_chase<Route::kThroughL1>
                 : route == Route::kPastL1  ? layout_chase<Route::kPastL1>
                                            : layout_chase<Route::kConstant>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxL1);
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       static_cast<int>(shared));
  kernel<<<blocks, kThreads, shared>>>(job);
}

}  // namespace assay::cuda
