#include "histogram/histogram.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/int128.h"

namespace vpa::histogram {
namespace {

constexpr double kRatio = 1.05;
constexpr double kGrowth = kRatio - 1;  // not the double nearest 0.05
// Past this many half-lives from the reference, weights could overflow.
constexpr double kMaxExponent = 100;

// Square and multiply, as Go does. libm's pow differs in the last bit.
double Power(double base, int exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

double HalfLives(Nanos span, Nanos half_life) {
  return static_cast<double>(span.count()) / static_cast<double>(half_life.count());
}

// The nearest multiple of the half-life, ties upward. Go counts multiples from year 1.
Instant RoundToHalfLife(Instant time, Nanos half_life) {
  const absl::int128 year_one_to_1970 = absl::int128(62'135'596'800) * 1'000'000'000;
  const Nanos past(static_cast<int64_t>((year_one_to_1970 + time.time_since_epoch().count()) %
                                        half_life.count()));
  return past + past < half_life ? time - past : time - past + half_life;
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

Histogram::Histogram(Instant reference, int first_bucket, std::span<const double> weights,
                     double total)
    : total_(total), reference_(reference) {
  if (weights.empty()) return;
  low_ = first_bucket;
  high_ = first_bucket + weights.size() - 1;
  Reallocate(low_, high_);
  std::ranges::copy(weights, stored_.get());
  Trim();
}

Histogram::Histogram(const Histogram& other)
    : Histogram(other.reference_, other.low_, other.weights(), other.total_) {}

void Histogram::Add(int bucket, double weight, Instant time, Nanos half_life) {
  weight = Decayed(weight, time, half_life);
  Cover(bucket, bucket);
  At(bucket) += weight;
  total_ += weight;
  if (At(bucket) >= kEpsilon) {
    low_ = std::min<int>(low_, bucket);
    high_ = std::max<int>(high_, bucket);
  }
}

void Histogram::Subtract(int bucket, double weight, Instant time, Nanos half_life) {
  weight = Decayed(weight, time, half_life);
  const auto reduce = [&](double& held) { held = held - weight < kEpsilon ? 0 : held - weight; };
  reduce(total_);
  if (bucket < stored_from_ || bucket >= stored_from_ + stored_count_) return;
  reduce(At(bucket));
  Trim();
  // A peak that climbs from start-up would otherwise leave a long run of zeros behind.
  if (empty() && total_ == 0) Reallocate(low_, high_);
}

void Histogram::Merge(Histogram other, Nanos half_life) {
  if (reference_ == kNever && total_ == 0) {
    *this = std::move(other);
    return;
  }
  if (reference_ < other.reference_) {
    Rebase(RoundToHalfLife(other.reference_, half_life), half_life);
  } else if (other.reference_ < reference_) {
    other.Rebase(RoundToHalfLife(reference_, half_life), half_life);
  }
  total_ += other.total_;
  if (other.empty()) return;
  Cover(other.low_, other.high_);
  for (int bucket = other.low_; bucket <= other.high_; ++bucket) At(bucket) += other.At(bucket);
  low_ = std::min(low_, other.low_);
  high_ = std::max(high_, other.high_);
}

void Histogram::AdvanceTo(Instant time, Nanos half_life) {
  const Instant reference = RoundToHalfLife(time, half_life);
  if (reference > reference_) Rebase(reference, half_life);
}

std::optional<int> Histogram::Percentile(double fraction) const {
  if (empty()) return std::nullopt;
  const double threshold = fraction * total_;
  double sum = 0;
  int bucket = low_;
  for (; bucket < high_; ++bucket) {
    sum += stored_[bucket - stored_from_];
    if (sum >= threshold) break;
  }
  return bucket;
}

std::span<const double> Histogram::weights() const {
  if (empty()) return {};
  return {&stored_[low_ - stored_from_], static_cast<size_t>(high_ - low_ + 1)};
}

double Histogram::Decayed(double weight, Instant time, Nanos half_life) {
  if (reference_ == kNever || HalfLives(time - reference_, half_life) > kMaxExponent) {
    AdvanceTo(time, half_life);
  }
  return weight * std::exp2(HalfLives(time - reference_, half_life));
}

void Histogram::Rebase(Instant reference, Nanos half_life) {
  const double factor =
      reference_ == kNever
          ? 0
          : std::exp2(std::floor(HalfLives(reference_ - reference, half_life) + 0.5));
  reference_ = reference;
  total_ *= factor;
  for (int i = 0; i < stored_count_; ++i) stored_[i] *= factor;
  Trim();
  Reallocate(low_, high_);
}

void Histogram::Trim() {
  while (low_ <= high_ && At(low_) < kEpsilon) ++low_;
  while (low_ < high_ && At(high_) < kEpsilon) --high_;
  if (empty()) {
    low_ = kBuckets - 1;
    high_ = 0;
  }
}

void Histogram::Cover(int first, int last) {
  if (stored_count_ == 0) return Reallocate(first, last);
  Reallocate(std::min<int>(first, stored_from_), std::max(last, stored_from_ + stored_count_ - 1));
}

void Histogram::Reallocate(int first, int last) {
  const int count = std::max(0, last - first + 1);
  if (first == stored_from_ && count == stored_count_) return;
  std::unique_ptr<double[]> fresh = count == 0 ? nullptr : std::make_unique<double[]>(count);
  const int end = std::min(first + count, stored_from_ + stored_count_);
  for (int bucket = std::max<int>(first, stored_from_); bucket < end; ++bucket) {
    fresh[bucket - first] = At(bucket);
  }
  stored_ = std::move(fresh);
  stored_from_ = first;
  stored_count_ = count;
}

}  // namespace vpa::histogram
