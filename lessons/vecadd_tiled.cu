// c = a + b for arrays of any length. Each block takes a slice, and passes it through its
// scratchpad a tile at a time. Run it with: lessons/run vecadd_tiled.cu
#include <cstdio>
#include <cstdlib>
#include <vector>

// Change these. The length is odd on purpose: the last slice and its last tile are short.
constexpr long kElements = 64'000'001;
constexpr long kSlice = 262144;
constexpr int kTile = 4096;
constexpr int kThreads = 256;
constexpr bool kPrefetch = false;

constexpr long kBytes = kElements * sizeof(float);
constexpr int kRepeats = 20;

__global__ void add(const float* a, const float* b, float* c) {
  extern __shared__ float scratchpad[];
  float* near_a = scratchpad;
  float* near_b = scratchpad + kTile;

  const long end = min((blockIdx.x + 1) * kSlice, kElements);
  for (long tile = blockIdx.x * kSlice; tile < end; tile += kTile) {
    const int count = min(long{kTile}, end - tile);
    // One request for each 128-byte line of the next tile. Nothing waits for them.
    for (int i = threadIdx.x * 32; kPrefetch && i < kTile && tile + kTile + i < end;
         i += kThreads * 32) {
      asm volatile("prefetch.global.L2 [%0];" : : "l"(a + tile + kTile + i));
      asm volatile("prefetch.global.L2 [%0];" : : "l"(b + tile + kTile + i));
    }
    for (int i = threadIdx.x; i < count; i += kThreads) {
      near_a[i] = a[tile + i];
      near_b[i] = b[tile + i];
    }
    __syncthreads();  // The tile is in.
    for (int i = threadIdx.x; i < count; i += kThreads) c[tile + i] = near_a[i] + near_b[i];
    __syncthreads();  // The tile is used up, and the next may take its place.
  }
}

void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "Failed at %s: %s\n", doing, cudaGetErrorString(error));
  std::exit(3);
}

int main() {
  check(cudaSetDevice(0), "finding a GPU (vecadd_tiled.cpp needs none)");
  std::vector<float> host[3];
  float* device[3];
  for (int array = 0; array < 3; ++array) {
    host[array].resize(kElements);
    for (float& number : host[array]) number = static_cast<float>(drand48());
    check(cudaMalloc(&device[array], kBytes), "allocating");
    check(cudaMemcpy(device[array], host[array].data(), kBytes, cudaMemcpyHostToDevice),
          "copying in");
  }

  constexpr int kBlocks = (kElements + kSlice - 1) / kSlice;
  constexpr int kScratchpad = 2 * kTile * sizeof(float);
  check(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, kScratchpad),
        "asking for a scratchpad that holds two tiles");
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  for (int run = 0; run <= kRepeats; ++run) {
    if (run == 1) cudaEventRecord(start);  // The first run warms up.
    add<<<kBlocks, kThreads, kScratchpad>>>(device[0], device[1], device[2]);
  }
  check(cudaGetLastError(), "launching (a block has at most 1024 threads)");
  cudaEventRecord(stop);

  auto& [a, b, c] = host;
  check(cudaMemcpy(c.data(), device[2], kBytes, cudaMemcpyDeviceToHost), "running");
  for (long i = 0; i < kElements; ++i) {
    if (c[i] == a[i] + b[i]) continue;
    std::printf("WRONG: element %ld is %g, not %g\n", i, c[i], a[i] + b[i]);
    return 1;
  }
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop), "timing");
  std::printf("Correct: %ld elements by %d blocks in %.3f ms, %.0f GB/s\n", kElements, kBlocks,
              ms / kRepeats, 3e-6 * kBytes * kRepeats / ms);
}
