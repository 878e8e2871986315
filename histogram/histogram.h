// A histogram whose older samples weigh less.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "histogram/bucket_scale.h"
#include "histogram/instant.h"

namespace vpa::histogram {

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
