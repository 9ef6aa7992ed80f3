#include "backends/cuda/backend.hpp"
#include "backends/cuda/driver.hpp"
#include "result/errors.hpp"

namespace assay {
namespace {

class AbsentCuda final : public Backend {
 public:
  std::string name() const override { return "cuda"; }

  Discovery discover() const override {
    throw Unavailable("there is a driver for CUDA " + cuda::version_text(cuda::driver_version()) +
                      ", but assay was built without CUDA: put nvcc on PATH and use ./run again");
  }

  Attributes status(const DeviceInfo& /*device*/) const override { return {}; }
  std::unique_ptr<Device> open(const DeviceInfo& /*device*/) const override { return nullptr; }
};

}  // namespace

std::unique_ptr<Backend> cuda_backend() { return std::make_unique<AbsentCuda>(); }

}  // namespace assay
