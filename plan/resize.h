// From one container's advice to requests and limits that are valid, round and worth a rollout.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/advice.h"
#include "model/resource.h"
#include "plan/subject.h"

namespace vpa::plan {

// What becomes of limits. Under each, one rises where kills or throttling call for it.
enum class LimitRule : uint8_t {
  kKeep,         // they stay, but for a Guaranteed pod's
  kRatio,        // they keep their proportion to the requests
  kNoCpu,        // CPU limits go
  kEqualMemory,  // memory limits equal the requests
};
inline constexpr std::array<std::string_view, 4> kLimitRuleNames = {"keep", "ratio", "no-cpu",
                                                                    "equal-memory"};

// Of one resource. 0 is none.
struct Amounts {
  friend bool operator==(const Amounts&, const Amounts&) = default;

  model::Amount request = 0;
  model::Amount limit = 0;
};

struct ResizeInputs {
  model::Resource resource;
  Amounts present;
  // By how much the limit is to pass the request; 0 if it stays.
  double limit_ratio = 0;
  bool drops_limit = false;
  // No cut goes below this, but nothing is raised to it.
  model::Amount floor = 0;
  // The largest share of a request that one change cuts.
  double max_step = 0.5;
  // With under a day of history, only harm that is being done is acted on.
  bool young = false;
  bool may_cut = true;
  // A limit that follows its request does not fall below this.
  model::Amount least_limit = 0;
  LimitRange range;
};

struct Resized {
  Amounts next;
  // The request that further steps lead to.
  model::Amount goal = 0;
  // The limit is too low: it kills or throttles.
  bool is_starved = false;
};

// Up to the next size that a person would write: within about a tenth.
model::Amount RoundUp(model::Resource resource, model::Amount amount);

// The request is never above the limit, nor below a LimitRange's minimum or ratio.
Resized Resize(const ResizeInputs& inputs, const engine::ResourceAdvice& advice);

}  // namespace vpa::plan
