#include <algorithm>
#include <limits>
#include <span>

#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/clock.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/openblas.hpp"
#include "backends/cpu/system_files.hpp"
#include "backends/cpu/team.hpp"
#include "device/random_data.hpp"

namespace assay::cpu {
namespace {

// Row-major.
template <class T>
struct HostMatrix {
  HostMatrix(std::int64_t row_count, std::int64_t column_count)
      : rows(row_count), columns(column_count), buffer(rows * columns * Bytes{sizeof(T)}) {}

  T* data() const { return reinterpret_cast<T*>(buffer.data()); }
  std::span<T> row(std::int64_t index) const {
    return std::span(data() + index * columns, columns);
  }

  // Each member writes a share, which spreads the pages over the NUMA nodes.
  template <class Value>
  void fill(Team& team, Value value_at) const {
    const std::int64_t count = rows * columns;
    team.each([&](int member) {
      const std::int64_t end = count * (member + 1) / team.size();
      for (std::int64_t i = count * member / team.size(); i < end; ++i) {
        data()[i] = static_cast<T>(value_at(i));
      }
    });
  }

  std::int64_t rows;
  std::int64_t columns;
  Buffer buffer;
};

template <class T>
class CpuProduct final : public Product {
 public:
  CpuProduct(const OpenBlas& library, const Topology& topology, const GemmTask& task)
      : library_(library),
        topology_(topology),
        shape_(task.shape),
        a_(shape_.m, shape_.k),
        b_(shape_.n, shape_.k),
        c_(shape_.m, shape_.n) {
    Team team(topology, topology.cores());
    a_.fill(team, [&](std::int64_t i) { return task.zeros ? 0 : random_real(1, i); });
    b_.fill(team, [&](std::int64_t i) { return task.zeros ? 0 : random_real(2, i); });
    c_.fill(team, [](std::int64_t /*i*/) { return 0; });
  }

  std::vector<std::string> algorithms() const override { return {"AB'"}; }

  // The calling thread does its share of each product, so its clock afterwards is the product's.
  std::vector<Sample> time(int /*algorithm*/, int repeats, int samples) override {
    const Pin pin(topology_, 0);
    const auto multiply = [&] { library_.multiply(shape_, a_.data(), b_.data(), c_.data()); };
    std::fill_n(c_.data(), shape_.m * shape_.n, std::numeric_limits<T>::quiet_NaN());
    multiply();
    std::vector<Sample> timed(samples);
    for (Sample& sample : timed) {
      const Instant start = now();
      for (int run = 0; run < repeats; ++run) multiply();
      sample = {shape_.operations() * repeats, seconds_between(start, now()), measure_clock_hz()};
    }
    return timed;
  }

  std::vector<double> row(Matrix matrix, std::int64_t index) override {
    const std::span<T> values = find(matrix).row(index);
    return {values.begin(), values.end()};
  }

  std::vector<double> times(Matrix matrix, bool transposed,
                            const std::vector<double>& vector) override {
    const HostMatrix<T>& left = find(matrix);
    std::vector<double> sums(transposed ? left.columns : left.rows);
    for (std::int64_t i = 0; i < left.rows; ++i) {
      const std::span<T> values = left.row(i);
      for (std::int64_t j = 0; j < left.columns; ++j) {
        sums[transposed ? j : i] += values[j] * vector[transposed ? i : j];
      }
    }
    return sums;
  }

 private:
  const HostMatrix<T>& find(Matrix matrix) const {
    if (matrix == Matrix::kA) return a_;
    return matrix == Matrix::kB ? b_ : c_;
  }

  const OpenBlas& library_;
  const Topology& topology_;
  GemmShape shape_;
  HostMatrix<T> a_;
  HostMatrix<T> b_;
  HostMatrix<T> c_;
};

class CpuGemm final : public Gemm {
 public:
  explicit CpuGemm(Topology topology) : topology_(std::move(topology)), library_(topology_) {}

  std::vector<std::string> notices() const override { return library_.notices(); }

  std::string library() const override { return library_.name(); }

  std::vector<std::string> dtypes() const override { return {"fp64", "fp32"}; }

  // The tiles are multiples of every register block that OpenBLAS uses.
  GemmPlan plan(const std::string& /*dtype*/) const override {
    return {.distribution = "uniform",
            .tiles = {{384, 384}, {192, 192}},
            .units = topology_.cores(),
            .deepest = 2048,
            .seconds = 10e-3,
            .repacks = true};
  }

  Bytes free_memory() const override { return memory_budget(kSystemRoot, topology_); }

  std::unique_ptr<Product> prepare(const GemmTask& task) override {
    if (task.dtype == "fp64")
      return std::make_unique<CpuProduct<double>>(library_, topology_, task);
    return std::make_unique<CpuProduct<float>>(library_, topology_, task);
  }

 private:
  Topology topology_;
  OpenBlas library_;
};

}  // namespace

std::unique_ptr<Gemm> make_gemm(const Topology& topology) {
  return std::make_unique<CpuGemm>(topology);
}

}  // namespace assay::cpu
