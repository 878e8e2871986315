// The two resources, and amounts of them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "histogram/histogram.h"
#include "kube/quantity.h"

namespace vpa::model {

enum Resource : uint8_t { kCpu, kMemory };
inline constexpr std::array<Resource, 2> kResources = {kCpu, kMemory};

template <typename T>
using PerResource = std::array<T, 2>;

inline constexpr PerResource<std::string_view> kResourceNames = {"cpu", "memory"};

// Millicores or bytes.
using Amount = int64_t;
using Usage = PerResource<Amount>;
inline constexpr Amount kMaxAmount = 100'000'000'000'000;

// Clamps to [0, kMaxAmount] and truncates. NaN is 0.
inline Amount ToAmount(double value) {
  if (!(value > 0)) return 0;
  return value < static_cast<double>(kMaxAmount) ? static_cast<Amount>(value) : kMaxAmount;
}

// An amount in cores or bytes.
inline double InUnits(Resource resource, Amount amount) {
  return resource == kCpu ? static_cast<double>(amount) / 1000.0 : static_cast<double>(amount);
}

// `quantity` in millicores or bytes, rounded up.
inline Amount AmountOf(Resource resource, const kube::Quantity& quantity) {
  return resource == kCpu ? quantity.Milli() : quantity.Units();
}

// An amount as upstream writes it: CPU in decimal, memory in binary.
inline kube::Quantity QuantityOf(Resource resource, Amount amount) {
  return resource == kCpu ? kube::Quantity::FromMilli(amount)
                          : kube::Quantity::FromUnits(amount, kube::Quantity::Format::kBinary);
}

// Buckets in cores or bytes.
inline const histogram::BucketScale& ScaleOf(Resource resource) {
  static const PerResource<histogram::BucketScale> kScales = {histogram::BucketScale(0.01),
                                                              histogram::BucketScale(1e7)};
  return kScales[resource];
}

inline int BucketOf(Resource resource, Amount amount) {
  return ScaleOf(resource).Index(InUnits(resource, amount));
}

// The amount that a percentile in `bucket` stands for.
inline Amount BucketEnd(Resource resource, int bucket) {
  const double end = ScaleOf(resource).End(bucket);
  return ToAmount(resource == kCpu ? end * 1000.0 : end);
}

}  // namespace vpa::model
