#include "backends/cuda/kernels/built_for.cuh"
#include "backends/cuda/kernels/cache_steps.cuh"
#include "backends/cuda/kernels/sides.hpp"
#include "backends/cuda/kernels/vector_access.cuh"

namespace assay::cuda {
namespace {

// The first round also brings the line into L2, and its page into the TLBs.
// Expected SASS: a loop of kHomeTrips ATOMG, each with an address that waits for the one before.
__global__ void time_homes(const HomeJob job) {
  __shared__ volatile std::uint32_t sink;
  if (this_sm() != job.sm || atomicExch(job.claimed, 0) == 0) return;
  for (int line = 0; line < job.count; ++line) {
    auto* word = reinterpret_cast<std::uint32_t*>(job.buffer + job.lines[line]) + threadIdx.x;
    std::uint32_t fastest = ~0U;
#pragma unroll 1
    for (int round = 0; round < kHomeRounds; ++round) {
      const std::uint32_t began = cycle();
      std::uint32_t old = 0;
#pragma unroll
      for (int trip = 0; trip < kHomeTrips; ++trip) {
        old = atomicAdd(word + (old & job.zero), job.zero);
      }
      sink = old;
      fastest = min(fastest, cycle() - began);
    }
    job.cycles[line] = fastest + (sink & job.zero);
  }
}

// Blocks stay for unlike times, so that later clusters meet in new places.
__global__ void note_sms(int* sms) {
  if (threadIdx.x != 0) return;
  sms[blockIdx.x] = this_sm();
  const std::uint64_t end = nanoseconds() + 3000 + blockIdx.x * 37 % 5000;
  while (nanoseconds() < end) continue;
}

extern __shared__ std::uint32_t slice[];

// Says how many chunks it has. The host checks that each SM had one block.
__device__ int fetch_slice(const SlicesJob& job) {
  const int sm = this_sm() % gridDim.x;
  const int count = job.starts[sm + 1] - job.starts[sm];
  for (int i = threadIdx.x; i < count; i += kCacheThreads) {
    slice[i] = job.chunks[job.starts[sm] + i];
  }
  if (threadIdx.x == 0) job.results[blockIdx.x].sm = this_sm();
  __syncthreads();
  return count;
}

__device__ std::uint32_t sum_in_chunk(const SlicesJob& job, int chunk) {
  const auto* first = reinterpret_cast<const Vector*>(job.buffer + slice[chunk]);
  return sum_of(load_past_l1(first + threadIdx.x % kSliceChunkVectors));
}

// A first pass that reads nothing still brings the code into the SM's instruction cache.
// Expected SASS: CCTL.E.PF2; a loop of kOnceLoads LDG.E.128.STRONG.GPU.
__global__ void __launch_bounds__(kCacheThreads, 1)
    read_slices_once(const SlicesJob job, const OnceJob once) {
  __shared__ volatile std::uint32_t sums[kCacheThreads];
  const int count = fetch_slice(job);
#pragma unroll 1
  for (int chunk = 0; once.prefetch && threadIdx.x < 32 && chunk < count; ++chunk) {
    prefetch_line(job.buffer + slice[chunk] + threadIdx.x * kCacheLine);
    wait_until(cycle(), once.pace);
  }
  const auto* mine = job.buffer + threadIdx.x % kSliceChunkVectors * sizeof(Vector);
  std::uint32_t cycles = 0;
#pragma unroll 1
  for (int timed = 0; timed <= 1; ++timed) {
    const int end = timed || once.warm ? count : 0;
    if (timed && threadIdx.x == 0) start_together(once.gate);
    const std::uint32_t began = cycle();
    __syncthreads();
    std::uint32_t sum = 0;
    int chunk = threadIdx.x / kSliceChunkVectors;
#pragma unroll 1
    do {
      uint4 loaded[kOnceLoads] = {};
#pragma unroll
      for (uint4& vector : loaded) {
        if (chunk < end) vector = __ldcg(reinterpret_cast<const uint4*>(mine + slice[chunk]));
        chunk += kSliceGroups;
      }
#pragma unroll
      for (const uint4& vector : loaded) sum += vector.x + vector.y + vector.z + vector.w;
    } while (chunk < end);
    sums[threadIdx.x] = sum;  // Makes the barrier wait for the loads.
    __syncthreads();
    cycles = cycle() - began;
  }
  SliceRead& result = job.results[blockIdx.x];
  if (threadIdx.x == 0) result.chunks = count, result.cycles = cycles;
  if (sums[threadIdx.x] != 0) atomicAdd(&result.sum, sums[threadIdx.x]);
}

// Only one thread ever asks for a given vector, so no two requests can be merged. The barrier keeps
// warps that hit from running ahead of those that miss.
// Expected SASS: a loop of kAgainLoads LDG.E.128.STRONG.GPU and a BAR.
__global__ void __launch_bounds__(kCacheThreads, 1)
    read_slices_again(const SlicesJob job, int duration_ns, BlockClock* clocks) {
  const int count = fetch_slice(job);
  const int first = threadIdx.x / kSliceChunkVectors;
  int chunk = first;
  std::uint32_t sum = 0;
#if __CUDA_ARCH__ >= 1200  // In a register, it would spill.
  __shared__ volatile std::uint32_t loops;
  const bool counts = threadIdx.x == 0;
#else
  std::uint32_t loops;
  const bool counts = true;
#endif
  if (counts) loops = 0;
  start_clock(clocks);
  const std::uint64_t end = nanoseconds() + duration_ns;
#pragma unroll 1
  for (bool more = count > 0; more;) {
#pragma unroll
    for (int i = 0; i < kAgainLoads; ++i) {
      sum += sum_in_chunk(job, chunk);
      chunk = chunk + kSliceGroups < count ? chunk + kSliceGroups : first;
    }
    more = __syncthreads_or(threadIdx.x == 0 && nanoseconds() < end) != 0;
    if (counts) loops = loops + 1;
  }
  SliceRead& result = job.results[blockIdx.x];
  if (threadIdx.x == 0) result.chunks = loops * kAgainLoads * kSliceGroups;
  if (sum != 0) atomicAdd(&result.sum, sum);
  stop_clock(clocks);
}

// A cooperative launch fails, where another would hang, if the blocks cannot all run at once.
template <class... Arguments>
void launch_together(void (*kernel)(SlicesJob, Arguments...), int blocks, const SlicesJob& job,
                     Arguments... arguments) {
  cudaLaunchAttribute together{cudaLaunchAttributeCooperative};
  together.val.cooperative = 1;
  const cudaLaunchConfig_t config{
      dim3(blocks), dim3(kCacheThreads), job.longest * sizeof(std::uint32_t),
      nullptr,      &together,           1};
  cudaLaunchKernelEx(&config, kernel, job, arguments...);
}

}  // namespace

void launch_time_homes(int blocks, const HomeJob& job) { time_homes<<<blocks, 1>>>(job); }

bool launch_note_sms(int blocks, int cluster, int* sms) {
  if (built_for(note_sms) < 90) return false;
  cudaLaunchAttribute size{cudaLaunchAttributeClusterDimension};
  size.val.clusterDim = {static_cast<unsigned>(cluster), 1, 1};
  const cudaLaunchConfig_t config{dim3(blocks), dim3(kCacheThreads), 0, nullptr, &size, 1};
  cudaLaunchKernelEx(&config, note_sms, sms);
  return cudaGetLastError() == cudaSuccess;
}

void launch_read_slices_once(int blocks, const SlicesJob& job, const OnceJob& once) {
  launch_together(read_slices_once, blocks, job, once);
}

void launch_read_slices_again(int blocks, const SlicesJob& job, int duration_ns,
                              BlockClock* clocks) {
  launch_together(read_slices_again, blocks, job, duration_ns, clocks);
}

}  // namespace assay::cuda
