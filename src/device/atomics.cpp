#include "device/atomics.hpp"

#include <fmt/format.h>

#include "device/access_order.hpp"
#include "result/errors.hpp"

namespace assay {

void verify_counters(const AtomicRuns& done, std::span<const double> counters) {
  std::vector<std::int32_t> sums(kAtomicCounters);
  for (int thread = 0; thread < done.threads; ++thread) {
    AtomicWalk walk(thread);
    if (done.sharing == Sharing::kScattered) {
      for (int add = 0; add < done.adds; ++add) {
        sums[walk.next_counter(kAtomicCounters - 1)] += walk.addend();
      }
    } else {
      const int first = done.sharing == Sharing::kPrivate ? thread * done.spacing : 0;
      for (int own = 0; own < done.owned; ++own) {
        sums.at(first + own * done.threads) += walk.addend() * done.adds;
      }
    }
  }
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const double expected = static_cast<double>(sums[index]) * done.runs;
    if (counters[index] != expected) {
      throw WrongAnswer(fmt::format("{} atomic adds left {} in counter {}, not {}",
                                    name_of(done.sharing), counters[index], index, expected));
    }
  }
}

}  // namespace assay
