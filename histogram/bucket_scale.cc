#include "histogram/bucket_scale.h"

#include <algorithm>
#include <cmath>

namespace vpa::histogram {
namespace {

constexpr double kRatio = 1.05;
constexpr double kGrowth = kRatio - 1;  // not the double nearest 0.05

// Square and multiply, as Go does. libm's pow differs in the last bit.
double Power(double base, int exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

}  // namespace

BucketScale::BucketScale(double first_bucket_size)
    : first_bucket_size_(first_bucket_size), log_ratio_(std::log(kRatio)) {
  for (int n = 0; n < kBuckets; ++n) {
    starts_[n] = first_bucket_size * (Power(kRatio, n) - 1) / kGrowth;
  }
}

int BucketScale::Index(double value) const {
  if (!(value >= first_bucket_size_)) return 0;
  const double index = std::log(value * kGrowth / first_bucket_size_ + 1) / log_ratio_;
  return static_cast<int>(std::min<double>(index, kBuckets - 1));
}

}  // namespace vpa::histogram
