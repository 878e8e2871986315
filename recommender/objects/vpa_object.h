// Reads a VerticalPodAutoscaler object.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/interned.h"
#include "engine/settings.h"
#include "kube/value.h"
#include "recommender/objects/vpa_status.h"

namespace vpa::recommender {

// An object in the same namespace.
struct ObjectRef {
  ObjectRef() = default;
  ObjectRef(std::string_view its_api_version, std::string_view its_kind, std::string_view its_name)
      : api_version(its_api_version), kind(its_kind), name(its_name) {}

  bool empty() const { return kind.empty() && name.empty(); }
  friend bool operator==(const ObjectRef&, const ObjectRef&) = default;

  Interned api_version;
  Interned kind;
  Interned name;
};

struct VpaObject {
  Interned uid;
  int64_t generation = 0;
  Instant created = kNever;
  ObjectRef target;
  VpaStatus status;
};

// Whether the recommender of that name is to serve this VPA.
bool IsServedBy(kube::Value vpa, std::string_view recommender);

// These read a malformed value as zero: check the status of `vpa` afterwards.
VpaObject ReadVpa(kube::Value vpa);
// `defaults` fill in the rules that a container policy leaves out.
engine::Settings ReadSettings(kube::Value vpa, const model::MemoryRules& defaults);

}  // namespace vpa::recommender
