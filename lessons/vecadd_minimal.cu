// c = a + b by one block, through its scratchpad. Run it with: lessons/run vecadd_minimal.cu
#include <cstdio>
#include <cstdlib>
#include <vector>

// Change these.
constexpr int kElements = 1024;
constexpr int kThreads = 256;

constexpr int kBytes = kElements * sizeof(float);
constexpr int kRepeats = 1000;

__global__ void add(const float* a, const float* b, float* c) {
  extern __shared__ float scratchpad[];
  float* near_a = scratchpad;
  float* near_b = scratchpad + kElements;

  // Neighbouring threads take neighbouring elements, so a warp's loads merge into one request.
  for (int i = threadIdx.x; i < kElements; i += kThreads) {
    near_a[i] = a[i];
    near_b[i] = b[i];
  }
  __syncthreads();  // From here on, any thread may read any element.
  for (int i = threadIdx.x; i < kElements; i += kThreads) c[i] = near_a[i] + near_b[i];
}

void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "Failed at %s: %s\n", doing, cudaGetErrorString(error));
  std::exit(3);
}

int main() {
  check(cudaSetDevice(0), "finding a GPU (vecadd_minimal.cpp needs none)");
  std::vector<float> host(3 * kElements);
  for (float& number : host) number = static_cast<float>(drand48());
  float* a = nullptr;
  check(cudaMalloc(&a, 3 * kBytes), "allocating");
  check(cudaMemcpy(a, host.data(), 3 * kBytes, cudaMemcpyHostToDevice), "copying in");

  check(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 2 * kBytes),
        "asking for a scratchpad that holds both inputs");
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  for (int run = 0; run <= kRepeats; ++run) {
    if (run == 1) cudaEventRecord(start);  // The first run warms up.
    add<<<1, kThreads, 2 * kBytes>>>(a, a + kElements, a + 2 * kElements);
  }
  check(cudaGetLastError(), "launching (a block has at most 1024 threads)");
  cudaEventRecord(stop);

  std::vector<float> c(kElements);
  check(cudaMemcpy(c.data(), a + 2 * kElements, kBytes, cudaMemcpyDeviceToHost), "running");
  for (int i = 0; i < kElements; ++i) {
    if (c[i] == host[i] + host[kElements + i]) continue;
    std::printf("WRONG: element %d is %g, not %g\n", i, c[i], host[i] + host[kElements + i]);
    return 1;
  }
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start, stop), "timing");
  std::printf("Correct: %d elements in %.2f us, %.2f GB/s\n", kElements, ms * 1e3 / kRepeats,
              3e-6 * kBytes * kRepeats / ms);
}
