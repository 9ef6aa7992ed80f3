#include "backends/cuda/kernels/flat_grid.cuh"
#include "backends/cuda/kernels/pattern.hpp"

namespace assay::cuda {
namespace {

using namespace flat_grid;

__global__ void repeat(Vector* array, std::uint64_t count, std::uint32_t period) {
  const std::uint64_t index = thread_index();
  if (index >= period && index < count) array[index] = array[index % period];
}

__global__ void find_break(const Vector* array, std::uint64_t count, std::uint32_t period,
                           unsigned long long* first_break) {
  const std::uint64_t index = thread_index();
  if (index < count && differ(array[index], array[index % period])) atomicMin(first_break, index);
}

}  // namespace

void launch_repeat(Vector* array, std::uint64_t count, std::uint32_t period) {
  repeat<<<blocks_for(count), kThreads>>>(array, count, period);
}

void launch_find_break(const Vector* array, std::uint64_t count, std::uint32_t period,
                       unsigned long long* first_break) {
  find_break<<<blocks_for(count), kThreads>>>(array, count, period, first_break);
}

}  // namespace assay::cuda
