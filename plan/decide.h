// Makes the plan: each workload's change, and whether it is safe.
#pragma once

#include <span>

#include "absl/time/time.h"
#include "engine/settings.h"
#include "engine/workload.h"
#include "plan/history.h"
#include "plan/plan.h"
#include "plan/resize.h"
#include "plan/subject.h"

namespace vpa::plan {

struct Options {
  // A plan's engines must have no pod minimums, since those would raise small containers. This
  // moves them from `engine` into `pod_floor`, where they only bound cuts.
  void TakeFloors(engine::Options& engine);

  model::Usage pod_floor = {};
  double max_step = 0.5;
  LimitRule limits = LimitRule::kKeep;
};

// In decide.cc. `sized` has the subject's past and nothing else to do: it gets the template for its
// one pod. The status is kSafe for any change, until Review has seen it.
Workload Decide(const Subject& subject, const LimitRange& range, const History& history,
                const Options& options, absl::Time now, engine::Workload& sized);

// In review.cc. Holds back the changes that the cluster would refuse or undo, or that rest on what
// could not be seen, and puts the workloads in order. They come in the order of `cluster.subjects`.
void Review(const Cluster& cluster, Plan& plan);

enum class Qos : uint8_t { kBestEffort, kBurstable, kGuaranteed };
// Of the template, with its containers' `before` or `after`.
Qos QosOf(const Subject& subject, std::span<const Container> containers,
          Resources Container::* which);

}  // namespace vpa::plan
