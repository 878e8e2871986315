// What shapes a recommendation besides usage: the recommender's options and each VPA's settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kube/quantity.h"
#include "model/resource.h"
#include "policy/classic.h"

namespace vpa::policy {

using Limits = model::PerResource<std::optional<kube::Quantity>>;

// The same for every VPA. The defaults are upstream's.
struct Options {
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

// One VPA's own.
struct Settings {
  std::vector<ContainerPolicy> containers;
  // Containers whose CPU goes up to whole cores.
  std::vector<std::string> whole_cores;
};

}  // namespace vpa::policy
