// Reads a VerticalPodAutoscalerCheckpoint object, and builds the requests that store one.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "checkpoint/format.h"
#include "kube/client.h"
#include "kube/object_meta.h"
#include "recommender/storage/checkpoint_index.h"

namespace vpa::recommender {

// The views are into the object's document.
struct CheckpointObject {
  static CheckpointObject Read(kube::Value object);

  absl::StatusOr<checkpoint::Decoded> Decode() const {
    return checkpoint::Decode(value.Get("status"), state);
  }

  kube::Value value;
  kube::ObjectMeta meta;
  std::string_view vpa;
  std::string_view container;
  std::string_view state;  // our annotation
};

kube::Request CreateCheckpoint(std::string_view ns, std::string_view vpa,
                               const CheckpointRecord& record, const checkpoint::Encoded& encoded);

// Replaces the status and our annotation together, unless the object has changed since `record`.
kube::Request PatchCheckpoint(std::string_view ns, std::string_view vpa,
                              const CheckpointRecord& record, const checkpoint::Encoded& encoded);

}  // namespace vpa::recommender
