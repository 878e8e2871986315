#include "checkpoint/v3.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/json_writer.h"
#include "base/status.h"

namespace vpa::checkpoint {
namespace {

using histogram::Histogram;
using histogram::kBuckets;

constexpr std::string_view kVersion = "v3";
constexpr model::PerResource<std::string_view> kHistogramKeys = {"cpuHistogram", "memoryHistogram"};
constexpr double kLargestStoredWeight = 10000;
// Far beyond any real value, and far from overflowing when more is added.
constexpr double kMaxTotalWeight = 1e200;
constexpr int64_t kMaxSampleCount = int64_t{1} << 53;

void WriteTime(JsonWriter& json, std::string_view key, Instant time) {
  json.Key(key);
  time == kNever ? json.Null() : json.Time(ToTime(time));
}

void WriteHistogram(JsonWriter& json, const Histogram& histogram) {
  json.BeginObject();
  WriteTime(json, "referenceTimestamp", histogram.reference());
  if (!histogram.empty()) {
    const double scale = kLargestStoredWeight / std::ranges::max(histogram.weights());
    int bucket = histogram.first_bucket();
    json.Key("bucketWeights").BeginObject();
    for (const double weight : histogram.weights()) {
      const auto stored = static_cast<int64_t>(std::floor(weight * scale + 0.5));
      if (stored > 0) json.Key(absl::AlphaNum(bucket).Piece()).Int(stored);
      ++bucket;
    }
    json.EndObject();
  }
  if (histogram.total() != 0) json.Key("totalWeight").Double(histogram.total());
  json.EndObject();
}

Instant ReadTime(kube::Value value) {
  return ToInstant(value.Time().value_or(absl::InfinitePast()));
}

absl::StatusOr<Histogram> ReadHistogram(kube::Value value) {
  const Instant reference = ReadTime(value.Get("referenceTimestamp"));
  const double total = value.Get("totalWeight").Double();
  if (total < 0 || total > kMaxTotalWeight) {
    return absl::InvalidArgumentError(absl::StrCat("totalWeight is ", total));
  }
  std::array<double, kBuckets> weights = {};
  int low = kBuckets;
  int high = -1;
  double sum = 0;
  absl::Status status;
  value.Get("bucketWeights").ForEachEntry([&](std::string_view key, kube::Value stored) {
    int bucket = 0;
    const int64_t weight = stored.Int();
    if (!absl::SimpleAtoi(key, &bucket) || bucket < 0 || bucket >= kBuckets || weight < 0 ||
        weight > std::numeric_limits<uint32_t>::max()) {
      return status.Update(
          absl::InvalidArgumentError(absl::StrFormat("bucket \"%s\" with weight %d is out of range",
                                                     absl::CHexEscape(key.substr(0, 20)), weight)));
    }
    weights[bucket] += static_cast<double>(weight);
    sum += static_cast<double>(weight);
    low = std::min(low, bucket);
    high = std::max(high, bucket);
  });
  RETURN_IF_ERROR(status);
  if (sum == 0) return Histogram(reference, 0, {}, 0);
  const std::span<double> used = std::span(weights).subspan(low, high - low + 1);
  for (double& weight : used) weight *= total / sum;
  return Histogram(reference, low, used, total);
}

}  // namespace

std::string EncodeStatus(const model::Aggregate& aggregate, absl::Time now) {
  JsonWriter json;
  json.BeginObject().Key("lastUpdateTime").Time(now).Key("version").String(kVersion);
  for (const model::Resource resource : model::kResources) {
    WriteHistogram(json.Key(kHistogramKeys[resource]), aggregate.histograms[resource]);
  }
  WriteTime(json, "firstSampleStart", aggregate.first_sample);
  WriteTime(json, "lastSampleStart", aggregate.last_sample);
  if (aggregate.sample_count != 0) json.Key("totalSamplesCount").Int(aggregate.sample_count);
  return json.EndObject().Take();
}

absl::StatusOr<StoredStatus> DecodeStatus(kube::Value status) {
  if (const std::string_view version = status.Get("version").String(); version != kVersion) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "its version is \"%s\", not %s", absl::CHexEscape(version.substr(0, 20)), kVersion));
  }
  StoredStatus stored;
  model::Aggregate& aggregate = stored.aggregate;
  for (const model::Resource resource : model::kResources) {
    absl::StatusOr<Histogram> histogram = ReadHistogram(status.Get(kHistogramKeys[resource]));
    RETURN_IF_ERROR(WithContext(kHistogramKeys[resource], histogram.status()));
    aggregate.histograms[resource] = *std::move(histogram);
  }
  stored.updated = status.Get("lastUpdateTime").Time().value_or(absl::InfinitePast());
  aggregate.first_sample = ReadTime(status.Get("firstSampleStart"));
  aggregate.last_sample = ReadTime(status.Get("lastSampleStart"));
  aggregate.sample_count = status.Get("totalSamplesCount").Int();
  RETURN_IF_ERROR(status.status());
  if (aggregate.sample_count < 0 || aggregate.sample_count > kMaxSampleCount) {
    return absl::InvalidArgumentError(
        absl::StrCat("totalSamplesCount is ", aggregate.sample_count));
  }
  return stored;
}

}  // namespace vpa::checkpoint
