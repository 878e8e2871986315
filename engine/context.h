// A workload's surroundings, as far as guards need them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hpa/hpa.h"
#include "model/resource.h"
#include "model/size.h"

namespace vpa::engine {

struct Context {
  using Amounts = model::PerResource<model::Amount>;
  struct Entry {
    friend bool operator==(const Entry&, const Entry&) = default;

    std::string name;
    Amounts amounts = {};
  };

  // What a ResourceQuota leaves for each pod, over all its containers. Negative is no limit.
  struct Quota {
    friend bool operator==(const Quota&, const Quota&) = default;

    std::string name;
    Amounts requests = {-1, -1};
    Amounts limits = {-1, -1};
  };

  struct Quotas {
    friend bool operator==(const Quotas&, const Quotas&) = default;

    std::vector<Quota> all;
    // Of the pods that those shares were reckoned from, which may have gone since.
    model::PodSize pod;
  };

  // What changes the number of pods.
  struct Scaling {
    friend bool operator==(const Scaling&, const Scaling&) = default;

    // Null unless one depends on the requests.
    std::shared_ptr<const hpa::Hpa> hpa;
    // There may be one, but HPAs cannot be read.
    bool unreadable = false;
  };

  friend bool operator==(const Context&, const Context&) = default;

  // The containers that run side by side, with their present requests.
  std::vector<Entry> containers;
  // What each node could give them, named for explanations. With none, nodes set no limit.
  std::vector<Entry> nodes;
  // The namespace's LimitRange. Zero is no limit.
  Amounts container_max = {};
  Amounts pod_max = {};
  Quotas quotas;
  Scaling scaling;
};

}  // namespace vpa::engine
