// What shapes advice besides usage: the recommender's options, and each workload's settings.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/quantity.h"
#include "model/history_set.h"
#include "model/options.h"
#include "policy/policy.h"
#include "policy/settings.h"

namespace vpa::engine {

using Limits = model::PerResource<std::optional<kube::Quantity>>;

// The same for every workload. The defaults are upstream's.
struct Options {
  model::Options model;
  policy::Options policy;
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
  // Whoever applies a target keeps each limit in proportion: not controlledValues RequestsOnly.
  bool limits_follow = true;

  friend bool operator==(const ContainerPolicy&, const ContainerPolicy&) = default;
};

// kUnset also stands for a mode that is unknown.
enum class UpdateMode : uint8_t {
  kUnset,
  kOff,
  kInitial,
  kRecreate,
  kAuto,
  kInPlaceOrRecreate,
  kInPlace
};
inline constexpr std::array<std::string_view, 7> kUpdateModeNames = {
    "", "Off", "Initial", "Recreate", "Auto", "InPlaceOrRecreate", "InPlace"};
inline std::string_view NameOf(UpdateMode mode) { return kUpdateModeNames[static_cast<int>(mode)]; }

// One workload's own: from its VPA, or from the caller that declared it.
struct Settings {
  const ContainerPolicy& For(std::string_view container) const {
    static const ContainerPolicy kDefault;
    const ContainerPolicy* own = model::FindForContainer(containers, container);
    return own != nullptr ? *own : kDefault;
  }
  policy::Kind KindUnder(const Options& options) const {
    return policy.kind.value_or(options.policy.kind);
  }
  policy::Risk RiskUnder(const Options& options) const {
    return policy.risk.value_or(options.policy.risk);
  }
  bool SizesSidecarsUnder(const Options& options) const {
    return size_sidecars || policy::Get(KindUnder(options)).traits().sizes_sidecars;
  }
  bool InPlace() const { return update_mode >= UpdateMode::kInPlaceOrRecreate; }
  // Whether the safety guards run.
  bool GuardedUnder(const Options& options) const {
    return for_person || policy::Get(KindUnder(options)).traits().always_guarded;
  }

  policy::Settings policy;
  std::vector<ContainerPolicy> containers;
  // Empty unless some container policy overrides a memory rule.
  std::vector<model::HistorySet::RulesOverride> memory_rules;
  // Containers whose CPU goes up to whole cores.
  std::vector<std::string> whole_cores;
  // Containers that are native sidecars, for when no pod spec says so.
  std::vector<std::string> sidecars;
  // Size those even under a policy that would not. They then get no share of the pod's floor, so
  // the other containers' advice stays the same.
  bool size_sidecars = false;
  UpdateMode update_mode = UpdateMode::kUnset;
  // A person will act on the advice, so the safety guards run under either policy.
  bool for_person = false;
  // The advice is for a patch, which moves no limit in proportion.
  bool limits_stay = false;

  friend bool operator==(const Settings&, const Settings&) = default;
};

}  // namespace vpa::engine
