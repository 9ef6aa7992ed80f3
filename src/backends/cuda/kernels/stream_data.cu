#include "backends/cuda/kernels/flat_grid.cuh"
#include "backends/cuda/kernels/stream_data.hpp"

namespace assay::cuda {
namespace {

using namespace flat_grid;

__global__ void fill_floats(Vector* array, std::uint64_t count, std::uint64_t seed) {
  const std::uint64_t index = thread_index();
  if (index < count) array[index] = random_floats(seed, index);
}

__global__ void fill_marked(Vector* array, std::uint64_t count, std::uint32_t period) {
  const std::uint64_t index = thread_index();
  if (index < count) array[index] = marked_vector(index, period);
}

__global__ void find_wrong(StreamOp op, const Vector* array, std::uint64_t count,
                           unsigned long long* first_wrong) {
  const std::uint64_t index = thread_index();
  if (index < count && differ(array[index], expected_output(op, index)))
    atomicMin(first_wrong, index);
}

}  // namespace

void launch_fill_floats(Vector* array, std::uint64_t count, std::uint64_t seed) {
  fill_floats<<<blocks_for(count), kThreads>>>(array, count, seed);
}

void launch_fill_marked(Vector* array, std::uint64_t count, std::uint32_t period) {
  fill_marked<<<blocks_for(count), kThreads>>>(array, count, period);
}

void launch_find_wrong(StreamOp op, const Vector* array, std::uint64_t count,
                       unsigned long long* first_wrong) {
  find_wrong<<<blocks_for(count), kThreads>>>(op, array, count, first_wrong);
}

}  // namespace assay::cuda
