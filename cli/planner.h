// Joins a cluster with its past usage, from Prometheus or else from the VPAs' checkpoints.
#pragma once

#include "absl/status/statusor.h"
#include "cli/kubectl.h"
#include "cli/prometheus_finder.h"
#include "cli/terminal.h"
#include "engine/settings.h"
#include "kube/selector.h"
#include "plan/decide.h"
#include "plan/plan.h"

namespace vpa::cli {

struct PlanRequest {
  // Null to go by the checkpoints alone.
  PrometheusLookup* prometheus = nullptr;
  engine::Options engine;
  plan::Options options;
  kube::Selector selector;
  plan::Prices prices;
  std::string group_by;
  // The most points in a container's timeline.
  int timeline_points = 0;
};

absl::StatusOr<plan::Plan> MakePlan(Kubectl& kubectl, const PlanRequest& request,
                                    Progress& progress);

}  // namespace vpa::cli
