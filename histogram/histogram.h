// A histogram whose older samples weigh less.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "histogram/instant.h"

namespace vpa::histogram {

inline constexpr int kBuckets = 176;

// The geometry of an exponential histogram: each bucket is 5% wider than the one before.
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

// Decay is relative: a sample at time t is scaled up by 2^((t - reference) / half_life), and
// nothing changes as the clock runs. Only the occupied run of buckets is stored. To stay small
// the histogram keeps neither its scale nor its half-life; pass the same half-life every time.
class Histogram {
 public:
  // Weights under this count as none.
  static constexpr double kEpsilon = 1e-4;

  Histogram() = default;
  // `weights` starts at `first_bucket` and ends within kBuckets.
  Histogram(Instant reference, int first_bucket, std::span<const double> weights, double total);
  Histogram(const Histogram& other);
  Histogram(Histogram&&) = default;
  Histogram& operator=(Histogram&&) = default;

  void Add(int bucket, double weight, Instant time, Nanos half_life);
  // Undoes the Add that had the same arguments.
  void Subtract(int bucket, double weight, Instant time, Nanos half_life);
  void Merge(Histogram other, Nanos half_life);
  // Moves the reference forward to about `time`, forgetting buckets that then weigh nothing.
  void AdvanceTo(Instant time, Nanos half_life);

  bool empty() const { return low_ > high_; }
  // The first bucket at which the running weight reaches `fraction` of the total; none if empty.
  std::optional<int> Percentile(double fraction) const;

  // The weights from the first occupied bucket to the last.
  std::span<const double> weights() const;
  int first_bucket() const { return low_; }
  // Kept apart from the weights, as upstream does, so it may differ slightly from their sum.
  double total() const { return total_; }
  Instant reference() const { return reference_; }

 private:
  double& At(int bucket) { return stored_[bucket - stored_from_]; }
  double Decayed(double weight, Instant time, Nanos half_life);
  void Rebase(Instant reference, Nanos half_life);
  void Trim();
  // Widens the storage to cover these buckets.
  void Cover(int first, int last);
  // Stores exactly these buckets.
  void Reallocate(int first, int last);

  std::unique_ptr<double[]> stored_;
  double total_ = 0;
  Instant reference_ = kNever;
  uint8_t stored_from_ = 0;
  uint8_t stored_count_ = 0;
  // The occupied run, whose ends weigh at least kEpsilon. The storage covers it.
  uint8_t low_ = kBuckets - 1;
  uint8_t high_ = 0;
};

}  // namespace vpa::histogram
