// Reads a VerticalPodAutoscaler object.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/value.h"
#include "model/options.h"
#include "model/workload.h"
#include "policy/settings.h"

namespace vpa::recommender {

// The first stands for a mode that is unset or unknown.
inline constexpr std::array<std::string_view, 7> kUpdateModes = {
    "", "Off", "Initial", "Recreate", "Auto", "InPlaceOrRecreate", "InPlace"};

// An object in the same namespace.
struct ObjectRef {
  std::string api_version;
  std::string kind;
  std::string name;

  bool empty() const { return kind.empty() && name.empty(); }
  friend bool operator==(const ObjectRef&, const ObjectRef&) = default;
};

struct VpaSpec {
  ObjectRef target;
  uint8_t update_mode = 0;  // an index into kUpdateModes
  policy::Settings settings;
  // Empty unless some container policy overrides a memory rule.
  std::vector<model::Workload::RulesOverride> overrides;
};

// Whether the recommender of that name is to serve this VPA.
bool IsServedBy(kube::Value vpa, std::string_view recommender);

// `defaults` fill in the rules that a container policy leaves out.
absl::StatusOr<VpaSpec> ReadVpaSpec(kube::Value vpa, const model::MemoryRules& defaults);

}  // namespace vpa::recommender
