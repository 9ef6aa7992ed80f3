// c = a + b by one thread, through a scratchpad. Run it with: lessons/run vecadd_minimal.cpp
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Change this.
constexpr int kElements = 1024;

constexpr int kRepeats = 10000;

// A CPU has no scratchpad of its own. A small buffer that is used again and again stays in the
// nearest cache, which comes to the same; a large one is not refused, but gets slower.
void add(const float* a, const float* b, float* c, float* scratchpad) {
  float* near_a = scratchpad;
  float* near_b = scratchpad + kElements;
  std::copy_n(a, kElements, near_a);
  std::copy_n(b, kElements, near_b);
  std::atomic_signal_fence(std::memory_order_seq_cst);  // Keeps the compiler from skipping a step.
  for (int i = 0; i < kElements; ++i) c[i] = near_a[i] + near_b[i];
}

int main() {
  std::vector<float> a(kElements), b(kElements), c(kElements), scratchpad(2 * kElements);
  for (auto* array : {&a, &b, &c}) std::generate(array->begin(), array->end(), drand48);

  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < kRepeats; ++run) add(a.data(), b.data(), c.data(), scratchpad.data());
  const std::chrono::duration<double, std::nano> ns = std::chrono::steady_clock::now() - start;

  for (int i = 0; i < kElements; ++i) {
    if (c[i] == a[i] + b[i]) continue;
    std::printf("WRONG: element %d is %g, not %g\n", i, c[i], a[i] + b[i]);
    return 1;
  }
  std::printf("Correct: %d elements in %.0f ns, %.1f GB/s\n", kElements, ns.count() / kRepeats,
              3.0 * sizeof(float) * kElements * kRepeats / ns.count());
}
