// The geometry of an exponential histogram: each bucket is 5% wider than the one before.
#pragma once

#include <array>

namespace vpa::histogram {

inline constexpr int kBuckets = 176;

// The arithmetic keeps upstream's order of operations, since its rounding decides results.
class BucketScale {
 public:
  explicit BucketScale(double first_bucket_size);

  // The bucket that holds `value`; the last one has no end. This is not always the bucket whose
  // Start is just below `value`: the two formulas round differently.
  int Index(double value) const;
  double Start(int bucket) const { return starts_[bucket]; }
  // The value that a percentile in `bucket` stands for: its end, or the last bucket's start.
  double End(int bucket) const { return starts_[bucket + 1 < kBuckets ? bucket + 1 : bucket]; }

 private:
  double first_bucket_size_;
  double log_ratio_;
  std::array<double, kBuckets> starts_;
};

}  // namespace vpa::histogram
