// c = a + b for arrays of any length. Threads take slices in turn, and pass each through a small
// buffer a tile at a time. Run it with: lessons/run vecadd_tiled.cpp
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

// Change these. The length is odd on purpose: the last slice and its last tile are short.
constexpr long kElements = 32'000'001;
constexpr long kSlice = 262144;
constexpr long kTile = 16384;
constexpr long kThreads = 2;
constexpr bool kPrefetch = false;

constexpr int kRepeats = 5;
constexpr long kLine = 16;  // Elements in a cache line.

void add(const float* a, const float* b, float* c, long thread) {
  std::vector<float> near_a(kTile), near_b(kTile);
  for (long slice = thread * kSlice; slice < kElements; slice += kThreads * kSlice) {
    const long end = std::min(slice + kSlice, kElements);
    for (long tile = slice; tile < end; tile += kTile) {
      const long count = std::min(kTile, end - tile);
      std::copy_n(a + tile, count, near_a.begin());
      std::copy_n(b + tile, count, near_b.begin());
      std::atomic_signal_fence(std::memory_order_seq_cst);  // Keeps the compiler from skipping it.
      // One request for each line of the next tile. Nothing waits for them.
      for (long i = tile + kTile; i < std::min(tile + 2 * kTile, end) && kPrefetch; i += kLine) {
        __builtin_prefetch(a + i);
        __builtin_prefetch(b + i);
      }
      for (long i = 0; i < count; ++i) c[tile + i] = near_a[i] + near_b[i];
    }
  }
}

int main() {
  std::vector<float> a(kElements), b(kElements), c(kElements, -1);
  for (auto* array : {&a, &b}) std::generate(array->begin(), array->end(), drand48);

  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < kRepeats; ++run) {
    std::vector<std::thread> threads(kThreads);
    for (long i = 0; i < kThreads; ++i)
      threads[i] = std::thread(add, a.data(), b.data(), c.data(), i);
    for (std::thread& thread : threads) thread.join();
  }
  const std::chrono::duration<double, std::milli> ms = std::chrono::steady_clock::now() - start;

  for (long i = 0; i < kElements; ++i) {
    if (c[i] == a[i] + b[i]) continue;
    std::printf("WRONG: element %ld is %g, not %g\n", i, c[i], a[i] + b[i]);
    return 1;
  }
  std::printf("Correct: %ld elements by %ld threads in %.1f ms, %.1f GB/s\n", kElements, kThreads,
              ms.count() / kRepeats, 3e-6 * sizeof(float) * kElements * kRepeats / ms.count());
}
