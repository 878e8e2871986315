// A PodDisruptionBudget.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

struct Budget {
  // A number of pods, or a percentage that is rounded up.
  struct Amount {
    int64_t Of(int64_t pods) const { return percent ? (value * pods + 99) / 100 : value; }

    int64_t value = 0;
    bool percent = false;
  };

  static Budget Read(kube::Value object);

  // Whether it allows an eviction once all its pods are healthy. `present` of them are on nodes,
  // and there are to be `planned`.
  bool EverAllows(int64_t present, int64_t planned) const;

  std::string ns;
  std::optional<kube::Selector> selector;  // nothing matches no pod
  std::optional<Amount> min_available;
  std::optional<Amount> max_unavailable;
  int64_t disruptions_allowed = 0;
  int64_t expected_pods = 0;
  // Its controller cannot tell how many pods there should be, as with Jobs, and allows nothing.
  bool broken = false;
};

}  // namespace vpa::capacity
