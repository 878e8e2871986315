// Reads the objects that a plan needs.
#pragma once

#include <cstdint>
#include <string_view>

#include "kube/pod.h"
#include "kube/value.h"
#include "plan/subject.h"

namespace vpa::plan {

struct WorkloadKind {
  std::string_view api_version;
  std::string_view kind;
  std::string_view resource;
};
inline constexpr WorkloadKind kRollout = {"argoproj.io/v1alpha1", "Rollout", "rollouts"};
inline constexpr WorkloadKind kWorkloadKinds[] = {{"apps/v1", "Deployment", "deployments"},
                                                  {"apps/v1", "StatefulSet", "statefulsets"},
                                                  {"apps/v1", "DaemonSet", "daemonsets"},
                                                  {"batch/v1", "CronJob", "cronjobs"},
                                                  kRollout};

// The caller checks each object's status.

// `object` is JSON. A Rollout that refers to a Deployment has that as its `object`, and no
// containers.
Subject ReadSubject(const WorkloadKind& kind, kube::Value object, const LimitRange& range);
// Takes the kills of one of its pods. Unless that has finished, also counts it and takes its
// injected containers.
void AddPod(const kube::PodView& pod, absl::Time now, Subject& subject);
void AddLimitRange(kube::Value object, LimitRange& range);
// `base`, with those of `over` in place of its own.
kube::Labels Merge(const kube::Labels& base, const kube::Labels& over);

}  // namespace vpa::plan
