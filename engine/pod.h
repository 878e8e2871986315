// A pod, with the containers that a workload may follow.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/pod.h"

namespace vpa::engine {

struct Containers {
  std::span<const std::string> WithoutSidecars() const {
    return std::span(names).first(names.size() - sidecars);
  }
  friend bool operator==(const Containers&, const Containers&) = default;

  // Distinct: those of spec.containers, then the native sidecars. No other init containers.
  std::vector<std::string> names;
  size_t sidecars = 0;
};

struct Pod : model::Pod {
  using model::Pod::Pod;

  // Its owner sets this before adding it to a workload. Replicas may share one.
  const Containers* containers = nullptr;
};

}  // namespace vpa::engine
