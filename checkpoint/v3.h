// Upstream's checkpoint status, version v3.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/value.h"
#include "model/snapshot.h"

namespace vpa::checkpoint {

// JSON text. Bucket weights are rounded to 1/10000 of the largest, and times cut to seconds.
std::string EncodeStatus(const model::Aggregate& aggregate, absl::Time now);

struct StoredStatus {
  model::Aggregate aggregate;
  absl::Time updated = absl::InfinitePast();
};

absl::StatusOr<StoredStatus> DecodeStatus(kube::Value status);

}  // namespace vpa::checkpoint
