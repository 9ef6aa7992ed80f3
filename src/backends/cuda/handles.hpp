#pragma once

#include <cstddef>
#include <memory>

#include "backends/cuda/runtime.hpp"

namespace assay::cuda {

// Owns what `create(&handle, arguments...)` makes.
template <auto kDestroy, class Object, class... Parameters, class... Arguments>
std::shared_ptr<Object> own(std::string_view doing, cudaError_t (*create)(Object**, Parameters...),
                            Arguments... arguments) {
  Object* handle = nullptr;
  check(create(&handle, arguments...), doing);
  return {handle, kDestroy};
}

// Makes a device the current one while it lives.
class OnDevice {
 public:
  explicit OnDevice(int device) { check(cudaSetDevice(device), "choosing a device"); }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() { cudaSetDevice(before_); }

 private:
  int before_ = current_device();
};

// One that does not wait for the default stream.
inline std::shared_ptr<CUstream_st> own_stream() {
  return own<cudaStreamDestroy>("creating a stream", cudaStreamCreateWithFlags,
                                cudaStreamNonBlocking);
}

inline std::shared_ptr<std::byte> own_pinned(Bytes size) {
  return std::static_pointer_cast<std::byte>(
      own<cudaFreeHost>("pinning host memory", cudaHostAlloc, size, cudaHostAllocDefault));
}

}  // namespace assay::cuda
