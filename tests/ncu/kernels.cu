// Kernels whose operations and bytes are known, profiled for the exports in this folder on an
// H100 with Nsight Compute 2025.3. details.csv and raw.csv have the metrics in docs/models.md; the
// other two are `ncu --set roofline`, saved and then imported.
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdio>

constexpr int kCount = 1 << 26;
constexpr int kSide = 4096;

// 2 FLOP and 12 bytes an element.
__global__ void saxpy(float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = a * x[i] + y[i];
}

// kSteps multiply-adds an element, which for __half2 is a pair of numbers.
template <class T, int kSteps>
__global__ void iterate(T* x, T c) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  T value = x[i];
  for (int step = 0; step < kSteps; ++step) value = value * value + c;
  x[i] = value;
}

// No arithmetic, and 8 bytes an element.
__global__ void copy(const float* from, float* to) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

int main() {
  float *x, *y, *z;
  for (float** array : {&x, &y, &z}) {
    cudaMalloc(array, kCount * sizeof(double));
    cudaMemset(*array, 0x3c, kCount * sizeof(double));
  }
  saxpy<<<kCount / 256, 256>>>(2, x, y);
  iterate<double, 256><<<kCount / 256, 256>>>(reinterpret_cast<double*>(z), -1.5);
  iterate<__half2, 256><<<kCount / 256, 256>>>(reinterpret_cast<__half2*>(z), {-1.5F, -1.5F});
  copy<<<kCount / 256, 256>>>(x, y);

  // 2 * kSide^3 FLOP on the tensor cores.
  cublasHandle_t blas;
  cublasCreate(&blas);
  const float one = 1, zero = 0;
  cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, kSide, kSide, kSide, &one, x, CUDA_R_16BF, kSide, y,
               CUDA_R_16BF, kSide, &zero, z, CUDA_R_16BF, kSide, CUBLAS_COMPUTE_32F,
               CUBLAS_GEMM_DEFAULT);
  std::printf("Finished: %s, 5 kernels\n", cudaGetErrorString(cudaDeviceSynchronize()));
}
