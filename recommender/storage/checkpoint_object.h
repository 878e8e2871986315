// Reads a VerticalPodAutoscalerCheckpoint object, and builds the requests that store one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/interned.h"
#include "checkpoint/format.h"
#include "kube/client.h"
#include "kube/object_meta.h"

namespace vpa::recommender {

// What is remembered of a stored object.
struct CheckpointRecord {
  Interned container;
  // Empty for upstream's name, "<vpa>-<container>".
  Interned unusual_name;
  // Guards our writes against anyone else's. 0 while we are creating it.
  int64_t generation = 0;
  uint16_t list_epoch = 0;
  bool readable = true;
  bool has_annotations = false;
  // Its contents are in the VPA's history.
  bool absorbed = false;
  // A write or a deletion is under way.
  bool busy = false;
  // Meanwhile the watch showed a change, which was taken for that write's echo and not read.
  bool echoed = false;

  std::string Name(std::string_view vpa) const;
  bool HasName(std::string_view vpa, std::string_view name) const;
};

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
