// What shapes a recommendation besides usage: the recommender's options and each VPA's settings.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/quantity.h"
#include "model/resource.h"
#include "policy/classic.h"
#include "policy/room.h"

namespace vpa::policy {

using Limits = model::PerResource<std::optional<kube::Quantity>>;

enum class Policy : uint8_t { kClassic, kAdaptive };
inline constexpr std::array<std::string_view, 2> kPolicyNames = {"classic", "adaptive"};

// How much overrun the adaptive policy accepts in exchange for savings.
enum class Risk : uint8_t { kLow, kBalanced, kHigh };
inline constexpr std::array<std::string_view, 3> kRiskNames = {"low", "balanced", "high"};

inline std::string_view NameOf(Policy policy) { return kPolicyNames[static_cast<int>(policy)]; }
inline std::string_view NameOf(Risk risk) { return kRiskNames[static_cast<int>(risk)]; }

// These ignore letter case and surrounding space. An error lists the names.
absl::StatusOr<Policy> ParsePolicy(std::string_view text);
absl::StatusOr<Risk> ParseRisk(std::string_view text);

// The same for every VPA. The defaults are upstream's.
struct Options {
  // For VPAs that do not choose their own.
  Policy policy = Policy::kClassic;
  Risk risk = Risk::kBalanced;
  ClassicOptions classic;
  // Floors for a whole pod, split evenly among its containers.
  double pod_min_millicores = 25;
  double pod_min_memory_mib = 250;
  // Values go up to a multiple of this many millicores or bytes.
  model::PerResource<int64_t> round_to = {1, 1};
  bool humanize_memory = false;
  // Whether Settings::whole_cores is honoured.
  bool allow_whole_cores = false;
  // Stands in where a container has no maximum of its own.
  Limits max_allowed;
};

// One of a VPA's spec.resourcePolicy.containerPolicies.
struct ContainerPolicy {
  std::string container;  // or "*"
  bool off = false;
  model::PerResource<bool> controlled = {true, true};
  // Zero is no limit.
  Limits min_allowed;
  Limits max_allowed;
};

// One of classic's numbers, set for one VPA.
struct ClassicOverride {
  std::string container;  // empty: every container with no value of its own
  // Null for the margin, which has no resource.
  double ClassicOptions::Resource::* percentile = nullptr;
  model::Resource resource = model::kCpu;
  double value = 0;
};

// One VPA's own.
struct Settings {
  std::vector<ContainerPolicy> containers;
  // Containers whose CPU goes up to whole cores.
  std::vector<std::string> whole_cores;
  // Those for every container come first.
  std::vector<ClassicOverride> classic;
  // One message for each annotation that was ignored, sorted.
  std::vector<std::string> problems;
  // Empty: as in Options.
  std::optional<Policy> policy;
  std::optional<Risk> risk;
  // The update mode resizes pods without restarting them.
  bool in_place = false;
  // From the cluster, not the VPA. Null unless recommendations are fitted to nodes.
  std::shared_ptr<const Room> room;
};

inline Policy PolicyOf(const Settings& settings, const Options& options) {
  return settings.policy.value_or(options.policy);
}

}  // namespace vpa::policy
