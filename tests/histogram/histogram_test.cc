#include "histogram/histogram.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "histogram/instant.h"

namespace vpa::histogram {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

constexpr Nanos kDay = 24h;
constexpr Instant kMidnight(1'735'689'600s);  // 2025-01-01

std::vector<double> Weights(const Histogram& histogram) {
  return {histogram.weights().begin(), histogram.weights().end()};
}

TEST(BucketScaleTest, IndexesAsUpstreamRounds) {
  const BucketScale bytes(1e7);
  const struct {
    double value;
    int want;
  } kCases[] = {{-1, 0},         {NAN, 0},      {9'999'999, 0}, {10'000'000, 1}, {20'500'000, 1},
                {31'525'000, 2}, {1 << 30, 37}, {1e14, 175},    {INFINITY, 175}};
  for (const auto& c : kCases) EXPECT_EQ(bytes.Index(c.value), c.want) << c.value;
}

TEST(BucketScaleTest, HasUpstreamsEdges) {
  const BucketScale cores(0.01);
  const BucketScale bytes(1e7);
  int64_t millicore_sum = 0;
  int64_t byte_sum = 0;
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    millicore_sum += static_cast<int64_t>(cores.Start(bucket) * 1000.0);
    byte_sum += static_cast<int64_t>(bytes.Start(bucket));
  }
  EXPECT_EQ(millicore_sum, 21'408'217);
  EXPECT_EQ(byte_sum, 21'408'297'586'917);
  EXPECT_EQ(static_cast<int64_t>(bytes.End(3)), 43'101'249);
  EXPECT_EQ(bytes.End(175), bytes.Start(175));
}

TEST(HistogramTest, APercentileIsTheFirstBucketToReachIt) {
  Histogram histogram;
  EXPECT_EQ(histogram.Percentile(0.5), std::nullopt);
  for (const int bucket : {30, 10, 20, 20}) histogram.Add(bucket, 1, kMidnight, kDay);
  const struct {
    double fraction;
    int want;
  } kCases[] = {{0, 10}, {0.25, 10}, {0.26, 20}, {0.75, 20}, {0.76, 30}, {1, 30}, {2, 30}};
  for (const auto& c : kCases) EXPECT_EQ(histogram.Percentile(c.fraction), c.want) << c.fraction;
}

TEST(HistogramTest, WeightDoublesEachHalfLife) {
  Histogram histogram;
  histogram.Add(5, 1, kMidnight, kDay);
  histogram.Add(7, 1, kMidnight + 2 * kDay, kDay);
  histogram.Add(4, 1, kMidnight - kDay, kDay);
  EXPECT_EQ(histogram.first_bucket(), 4);
  EXPECT_THAT(Weights(histogram), ElementsAre(0.5, 1, 0, 4));
  EXPECT_EQ(histogram.total(), 5.5);
}

TEST(HistogramTest, TheReferenceIsTheNearestHalfLifeCountedFromYearOne) {
  const struct {
    Nanos offset;
    Nanos half_life;
    Nanos want;
  } kCases[] = {{12h - 1ns, kDay, 0h},
                {12h, kDay, kDay},
                // Year 1 began on a Monday, and 2025 on a Wednesday.
                {0h, 7 * kDay, -2 * kDay}};
  for (const auto& c : kCases) {
    Histogram histogram;
    histogram.Add(0, 1, kMidnight + c.offset, c.half_life);
    EXPECT_EQ(histogram.reference() - kMidnight, c.want);
  }
}

TEST(HistogramTest, RebasesAfterAHundredHalfLives) {
  Histogram histogram;
  histogram.Add(5, 1, kMidnight, kDay);
  histogram.Add(6, 1, kMidnight + 100 * kDay, kDay);
  EXPECT_EQ(histogram.reference(), kMidnight);
  histogram.Add(7, 1, kMidnight + 101 * kDay, kDay);
  EXPECT_EQ(histogram.reference(), kMidnight + 101 * kDay);
  EXPECT_THAT(Weights(histogram), ElementsAre(0.5, 1));
}

TEST(HistogramTest, MergesWeightsThatHaveNoReference) {
  Histogram histogram;
  histogram.Merge(Histogram(kNever, 9, std::array{2.0}, 2), kDay);
  histogram.Merge(Histogram(), kDay);
  EXPECT_EQ(histogram.Percentile(0.9), 9);
  EXPECT_EQ(histogram.total(), 2);
}

// docs/algorithm.md with every bucket stored, and a half-life of a day.
struct Dense {
  double Scaled(double weight, Instant time) {
    if (reference == kNever || time > reference + 100 * kDay) {
      Rebase(std::chrono::floor<std::chrono::days>(time + 12h));
    }
    return weight * std::exp2(static_cast<double>((time - reference).count()) / 86'400e9);
  }
  void Rebase(Instant to) {
    const int shift = reference == kNever ? 0 : static_cast<int>((reference - to) / kDay);
    total = std::ldexp(total, shift);
    for (double& weight : weights) weight = std::ldexp(weight, shift);
    reference = to;
  }
  void Add(int bucket, double weight, Instant time) {
    weight = Scaled(weight, time);
    weights[bucket] += weight;
    total += weight;
  }
  void Subtract(int bucket, double weight, Instant time) {
    weight = Scaled(weight, time);
    for (double* held : {&weights[bucket], &total})
      *held = *held - weight < 1e-4 ? 0 : *held - weight;
  }
  void Merge(Dense other) {
    if (other.reference == kNever) return;
    reference < other.reference ? Rebase(other.reference) : other.Rebase(reference);
    for (int bucket = 0; bucket < kBuckets; ++bucket) weights[bucket] += other.weights[bucket];
    total += other.total;
  }
  double UpTo(int bucket) const {
    double sum = 0;
    for (int i = 0; i <= bucket; ++i) sum += weights[i];
    return sum;
  }

  std::array<double, kBuckets> weights = {};
  double total = 0;
  Instant reference = kNever;
};

// Trimming may have cost each bucket at the ends a weight under epsilon.
void ExpectSame(const Histogram& histogram, const Dense& dense) {
  constexpr double kTrimmed = 10 * Histogram::kEpsilon;
  ASSERT_EQ(histogram.reference(), dense.reference);
  ASSERT_EQ(histogram.total(), dense.total);
  std::array<double, kBuckets> weights = {};
  std::ranges::copy(histogram.weights(), weights.begin() + histogram.first_bucket());
  const double slack = kTrimmed + 1e-12 * dense.total;
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    ASSERT_NEAR(weights[bucket], dense.weights[bucket], slack) << bucket;
  }
  if (histogram.empty()) return;
  for (const double fraction : {0.5, 0.9, 0.95}) {
    const int bucket = histogram.Percentile(fraction).value();
    ASSERT_GE(dense.UpTo(bucket) + slack, fraction * dense.total);
    ASSERT_LT(dense.UpTo(bucket - 1) - slack, fraction * dense.total);
  }
}

TEST(HistogramTest, AgreesWithADenseModel) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::array<Histogram, 2> sparse;
    std::array<Dense, 2> dense;
    Instant time = kMidnight;
    for (int step = 0; step < 150; ++step) {
      time += random() % 20 == 0 ? 30 * kDay : Nanos(std::chrono::seconds(random() % 40'000));
      const size_t side = random() % 2;
      const auto bucket = static_cast<int>(random() % kBuckets);
      const auto action = random() % 10;
      if (action == 0) {
        sparse[side].Merge(std::exchange(sparse[1 - side], {}), kDay);
        dense[side].Merge(std::exchange(dense[1 - side], {}));
      } else if (action == 1) {
        sparse[side] = Histogram(sparse[side]);
      } else {
        sparse[side].Add(bucket, 0.1, time, kDay);
        dense[side].Add(bucket, 0.1, time);
      }
      if (action > 6) {
        sparse[side].Subtract(bucket, 0.1, time, kDay);
        dense[side].Subtract(bucket, 0.1, time);
      }
      ASSERT_NO_FATAL_FAILURE(ExpectSame(sparse[side], dense[side])) << "step " << step;
    }
  }
}

}  // namespace
}  // namespace vpa::histogram
