// Reads what a ResourceQuota allows of CPU and memory.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "kube/value.h"
#include "model/resource.h"
#include "model/size.h"

namespace vpa::recommender {

struct Quota {
  enum Of : uint8_t { kRequests, kLimits };
  using Amounts = std::array<model::Usage, 2>;  // by Of

  // One of its scopes, or of its scope selector's expressions.
  struct Scope {
    std::string name;
    std::string op = "Exists";
    std::vector<model::PodSize::Key> values;
  };

  // The caller checks the object's status.
  static Quota Read(kube::Value object);
  // Whether such a pod counts against it, once it has requests. A scope that cannot be judged from
  // the size is taken to match.
  bool Covers(const model::PodSize& pod) const;

  std::string name;
  Amounts hard = {{{-1, -1}, {-1, -1}}};  // negative is no limit
  Amounts used = {};
  std::vector<Scope> scopes;
};

}  // namespace vpa::recommender
