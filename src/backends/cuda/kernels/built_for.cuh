#pragma once

#include <stdexcept>
#include <string>

namespace assay::cuda {

constexpr int kToolkit = __CUDACC_VER_MAJOR__ * 10 + __CUDACC_VER_MINOR__;

// The architecture, as in 90, for which the copy of `kernel` that this GPU loads was compiled; 0
// if there is none. It is older than the GPU where the driver has to compile PTX.
template <class Kernel>
int built_for(Kernel* kernel) {
  cudaFuncAttributes attributes;
  const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
  if (error == cudaSuccess) return attributes.ptxVersion;
  cudaGetLastError();
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorUnsupportedPtxVersion) {
    return 0;
  }
  throw std::runtime_error(std::string("loading a kernel: ") + cudaGetErrorString(error));
}

}  // namespace assay::cuda
