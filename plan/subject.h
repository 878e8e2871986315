// What a plan knows of the cluster: its workloads, and what their namespaces allow.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "engine/settings.h"
#include "hpa/hpa.h"
#include "hpa/outlook.h"
#include "kube/labels.h"
#include "model/size.h"
#include "plan/change.h"
#include "recommender/objects/container_status.h"
#include "recommender/objects/quota.h"

namespace vpa::plan {

// Older OOM kills do not count, though a pod's status keeps its last one for ever.
inline constexpr absl::Duration kOldestKill = absl::Hours(8 * 24);

// A workload, as it is now.
struct Subject {
  struct Container {
    // With `after` as `before`.
    ContainerChange spec;
    // What its pods get: with the defaults of the API server and the LimitRanges.
    model::Size size;
    // Its pods have it, but the template does not.
    bool injected = false;
  };

  std::string ns;
  std::string kind;
  std::string name;
  // Its own, over those of its template and of its namespace.
  kube::Labels labels;
  // The object that has its template, with no containers.
  Change object;
  // Those that run side by side, the injected ones last.
  std::vector<Container> containers;
  // Whether all other init containers have requests that equal their limits, and whether any has
  // either.
  bool init_guaranteed = true;
  bool init_has_resources = false;
  bool has_pod_level_resources = false;
  // Only what a quota's scopes select by.
  model::PodSize scopes;

  // That it asks for, and how many more a rollout starts before it stops any.
  int32_t replicas = 0;
  int32_t surge = 0;
  // It may stop none until a new one runs.
  bool must_surge = false;
  // A CronJob that starts nothing; a controller that replaces pods only when they are deleted.
  bool suspended = false;
  bool on_delete = false;
  // Of its pods that have not finished.
  int32_t pods = 0;
  int32_t pending_pods = 0;
  // Those that its pods' statuses show.
  std::vector<recommender::ReportedKill> kills;
  absl::Duration start_up = hpa::kUsualStartUp;

  // "Kind/name" of what would undo an edit of the template; empty if nothing would.
  std::string managed_by;
  std::shared_ptr<const hpa::Hpa> hpa;  // null unless one depends on its requests
  // The VPA that targets it, if any.
  std::string vpa;
  engine::Settings settings;
};

// A namespace's LimitRanges taken together. 0 is none.
struct LimitRange {
  model::Usage default_request = {};
  model::Usage default_limit = {};
  model::Usage min = {};
  model::Usage max = {};
  model::PerResource<double> max_ratio = {};
  model::Usage pod_min = {};
  model::Usage pod_max = {};
};

struct Namespace {
  LimitRange limit_range;
  std::vector<recommender::Quota> quotas;
};

// Something that could not be seen, or is not covered.
struct Gap {
  // Whether only planning depends on it, or verifying a plan does too.
  enum class Kind : uint8_t { kPlanOnly, kPlanAndVerify };

  Kind kind;
  std::string sentence;
};

struct Cluster {
  std::vector<Subject> subjects;  // by namespace, name and kind
  std::map<std::string, Namespace, std::less<>> namespaces;
  // The most that any node can give; 0 if that is not known.
  model::Usage largest_node = {};
  // Whether those kinds could be listed.
  bool saw_hpas = true;
  bool saw_quotas = true;
  bool saw_limit_ranges = true;
  std::vector<Gap> gaps;
};

}  // namespace vpa::plan
