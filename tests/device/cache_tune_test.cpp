// What a back end owes the cache and tuning probes. Each call verifies its kernel's output.
#include <algorithm>

#include "device/cache_control.hpp"
#include "device/tiled_add.hpp"
#include "support/measuring.hpp"

namespace assay {
namespace {

ASSAY_ON_EACH_BACKEND(CacheConformance);
ASSAY_ON_EACH_BACKEND(TiledAddConformance);

void expect_work(const std::vector<Sample>& samples, std::size_t count, std::int64_t work) {
  ASSERT_EQ(samples.size(), count);
  for (const Sample& sample : samples) {
    EXPECT_EQ(sample.work, work);
    EXPECT_GT(sample.seconds, 0);
  }
}

TEST_P(CacheConformance, ReadsEveryTypeInPartsAndCopiesThatDoNotDivide) {
  const auto cache = device_->cache_control();
  if (!cache) GTEST_SKIP();
  for (const ElementType& type : kElementTypes) {
    for (const Bytes size : {kCacheGranule, 1021 * kCacheGranule}) {
      for (const Bytes copy : {3 * kCacheGranule, 1_MiB}) {
        const CacheRead read{size, size == kCacheGranule ? cache->shape().blocks : 1, copy, type};
        expect_work(cache->read(read, Preparation::kNone, 1), 1, size);
      }
    }
  }
}

TEST_P(CacheConformance, ReadsAfterEveryPreparationThatItOffers) {
  using enum Preparation;
  const auto cache = device_->cache_control();
  if (!cache) GTEST_SKIP();
  const CacheRead read{255_KiB, cache->shape().blocks, 4_KiB};
  for (const Preparation way : {kHost, kDevice, kWarm}) {
    expect_work(cache->read(read, way, 2), 2, read.size);
  }
  expect_work(cache->read(read, kPersisting, 2), cache->shape().persisting > 0 ? 2 : 0, read.size);
}

TEST_P(CacheConformance, RunsJustTheOperationsThatItNames) {
  const auto cache = device_->cache_control();
  if (!cache) GTEST_SKIP();
  for (std::size_t i = 0; i < kCacheOpNames.size(); ++i) {
    const auto op = static_cast<CacheOp>(i);
    for (const Bytes size : {Bytes{512}, 64_KiB}) {
      const auto runs = cache->run({CacheTrial::Lines::kWritten, op, size, 1e-6}, 2);
      ASSERT_EQ(runs.size(), cache->instruction(op).empty() ? 0 : 2) << name_of(op);
      for (const CacheTrialRun& run : runs) {
        EXPECT_TRUE(run.completion_seconds || !run.line_seconds.empty());
        EXPECT_EQ(run.line_seconds.size(), cache->run({.size = size}, 1).at(0).line_seconds.size());
      }
    }
  }
}

TEST_P(CacheConformance, ComputesTheSameOnTilesWithAndWithoutPrefetching) {
  const auto cache = device_->cache_control();
  if (!cache) GTEST_SKIP();
  EXPECT_EQ(cache->overlap(3, true, 1).at(0).work, cache->overlap(1, false, 1).at(0).work);
}

TEST_P(TiledAddConformance, AddsLengthsAtEveryEdgeOfAVectorATileAndASlice) {
  const auto adder = device_->tiled_add();
  if (!adder) GTEST_SKIP();
  for (const AddPlan& plan : {AddPlan{256, 256, 1}, AddPlan{256, 768, 3, 2},
                              AddPlan{1056, 2112, 2, 3}, AddPlan{32, 64, 500, kDeepestPipeline}}) {
    for (const std::int64_t elements : {1, 4, 255, 256, 257, 768, 2113, 100'003}) {
      SCOPED_TRACE(testing::Message() << elements << " in tiles of " << plan.tile);
      expect_work(adder->add(plan, elements, 1).samples, 1, 12 * elements);
    }
  }
}

TEST_P(TiledAddConformance, RunsWholeGroupsAndSaysWhyNotPartOnes) {
  const auto adder = device_->tiled_add();
  if (!adder) GTEST_SKIP();
  for (const int group : adder->choices().groups) {
    expect_work(adder->add({256, 256, 2 * group, 2, group}, 9999, 1).samples, 1, 12 * 9999);
    const AddRun odd = adder->add({256, 256, group + 1, 2, group}, 9999, 1);
    EXPECT_EQ(contains(odd.refusal, "multiple"), group > 1) << odd.refusal;
  }
}

TEST_P(TiledAddConformance, RefusesJustThePlansThatTheScratchpadCannotHold) {
  const auto adder = device_->tiled_add();
  if (!adder) GTEST_SKIP();
  for (const AddPlan& plan : {AddPlan{1024, 1024, 1}, AddPlan{1 << 18, 1 << 18, 1}}) {
    EXPECT_EQ(adder->add(plan, 5000, 1).refusal.empty(), adder->holds(plan.scratchpad()));
  }
  EXPECT_TRUE(adder->copies(1_KiB, 2_KiB));
  EXPECT_FALSE(adder->copies(0, 2_KiB + 1));
}

}  // namespace
}  // namespace assay
