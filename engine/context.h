// A workload's surroundings, as far as guards need them.
#pragma once

#include <string>
#include <vector>

#include "model/resource.h"

namespace vpa::engine {

struct Context {
  using Amounts = model::PerResource<model::Amount>;
  struct Entry {
    friend bool operator==(const Entry&, const Entry&) = default;

    std::string name;
    Amounts amounts = {};
  };

  friend bool operator==(const Context&, const Context&) = default;

  // The containers that run side by side, with their present requests.
  std::vector<Entry> containers;
  // What each node could give them, named for explanations. With none, nodes set no limit.
  std::vector<Entry> nodes;
  // The namespace's LimitRange. Zero is no limit.
  Amounts container_max = {};
  Amounts pod_max = {};
};

}  // namespace vpa::engine
