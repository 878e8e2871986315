// The service's settings. The defaults are upstream's, where it has the setting.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "engine/settings.h"
#include "kube/flow_control.h"
#include "usage/prometheus_options.h"

namespace vpa::recommender {

inline constexpr std::string_view kVpaApiVersion = "autoscaling.k8s.io/v1";
inline constexpr std::string_view kVpaResource = "verticalpodautoscalers";
inline constexpr std::string_view kVpaStatusResource = "verticalpodautoscalers/status";
inline constexpr std::string_view kCheckpointResource = "verticalpodautoscalercheckpoints";

struct ExternalMetricsOptions {
  model::PerResource<std::string> names;  // at least one is set
  std::string container_label;            // empty: the usual ones
};

struct Options {
  engine::Options engine;

  // Which VPAs are ours.
  std::string name = "default";
  std::string ns;  // empty: all
  std::vector<std::string> ignored_namespaces;

  absl::Duration interval = absl::Minutes(1);
  // Keep no history for pods that match no VPA.
  bool memory_saver = false;
  // Honour the OOM and memory window settings in a VPA's container policies.
  bool per_vpa_config = false;
  // Write nothing, and compare our targets with the published ones.
  bool shadow = false;
  // Bounds that moved by less than this fraction are not worth a write.
  double status_tolerance = 0.01;
  // Write Events that tell why a target changed.
  bool events = true;

  // Statuses and checkpoints each get this much, as upstream's two clients do.
  kube::RateLimit rate_limit;
  int workers = 10;

  absl::Duration checkpoint_interval = absl::Minutes(15);
  absl::Duration checkpoint_timeout = absl::Minutes(1);
  absl::Duration checkpoint_gc_interval = absl::Minutes(10);

  // False: checkpoints are neither read nor written.
  bool use_checkpoints = true;
  // Where the history of a VPA without a checkpoint comes from.
  std::optional<usage::PrometheusOptions> prometheus;
  // Where throttling and page cache come from.
  std::optional<usage::PrometheusOptions> live_signals;
  // Empty: metrics-server.
  std::optional<ExternalMetricsOptions> external_metrics;

  // Keep targets within ResourceQuotas.
  bool fit_quotas = false;
  // Size a workload together with its HPA.
  bool with_hpas = false;

  // The node side; see docs/openshift.md, docs/metrics.md and docs/vpa.md.
  bool sync_machinesets = false;
  bool capacity_metrics = false;
  bool fit_nodes = false;

  bool Ignores(std::string_view name_of_namespace) const {
    return (!ns.empty() && ns != name_of_namespace) ||
           std::ranges::count(ignored_namespaces, name_of_namespace) > 0;
  }
};

}  // namespace vpa::recommender
