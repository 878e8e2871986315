// Finds out what Prometheus has, from its index alone: namespaces, label names, pods and owners.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/pending.h"
#include "usage/pod_catalog.h"
#include "usage/prometheus_client.h"
#include "usage/prometheus_options.h"

namespace vpa::usage {

inline constexpr size_t kMaxPodsInNamespace = 200'000;
inline constexpr std::string_view kRequestsMetric = "kube_pod_container_resource_requests";
inline constexpr std::string_view kLimitsMetric = "kube_pod_container_resource_limits";
inline constexpr std::string_view kRestartsMetric = "kube_pod_container_status_restarts_total";
// Of a container's last run that ended, and of a run that nothing has followed.
inline constexpr std::string_view kReasonMetrics[] = {
    "kube_pod_container_status_last_terminated_reason",
    "kube_pod_container_status_terminated_reason"};

// How to ask for one namespace's containers.
struct SeriesShape {
  std::string matchers;  // what goes between the braces
  std::string pod_label;
  std::string container_label;
};

struct Survey {
  std::string ns;
  SeriesShape usage;
  SeriesShape objects;  // of kube-state-metrics; with no matchers if it has no requests or kills
  bool has_requests = false;
  PodCatalog catalog;
};

// The client and the options must outlive these. `done` may destroy the Pending. NotFound says
// which query was empty, and what the server has instead. FailedPrecondition says that different
// workloads would be read as one, and which flag keeps them apart.

// The namespaces that have usage up to `end`, sorted.
net::Pending ListNamespaces(
    PrometheusClient& client, const PrometheusOptions& options, absl::Time end,
    absl::AnyInvocable<void(absl::StatusOr<std::vector<std::string>>)> done);

net::Pending SurveyNamespace(PrometheusClient& client, const PrometheusOptions& options,
                             std::string ns, absl::Time end,
                             absl::AnyInvocable<void(absl::StatusOr<Survey>)> done);

}  // namespace vpa::usage
