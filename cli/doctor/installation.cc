#include <algorithm>
#include <memory>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "net/event_loop.h"
#include "recommender/options.h"
#include "usage/prometheus_client.h"
#include "usage/survey.h"

namespace vpa::cli::doctor {
namespace {

using recommender::kCheckpointResource;
using recommender::kVpaResource;
using recommender::kVpaStatusResource;

absl::StatusOr<usage::Survey> SurveyPrometheus(usage::PrometheusOptions options, std::string ns) {
  options.length = std::min(options.length, absl::Hours(1));  // only recent samples count
  options.server.patience = absl::Seconds(5);
  net::EventLoop loop;
  ASSIGN_OR_RETURN(const std::unique_ptr<usage::PrometheusClient> client,
                   usage::PrometheusClient::Create(loop, options.server, {}));
  const absl::Time now = absl::Now();
  if (ns.empty()) {
    const auto list = [&](auto done) { return ListNamespaces(*client, options, now, done); };
    ASSIGN_OR_RETURN(const std::vector<std::string> all,
                     net::Await<absl::StatusOr<std::vector<std::string>>>(loop, list));
    ns = all.front();
  }
  return net::Await<absl::StatusOr<usage::Survey>>(
      loop, [&](auto done) { return SurveyNamespace(*client, options, ns, now, done); });
}

}  // namespace

absl::StatusOr<std::set<std::string, std::less<>>> ServedVpaResources(Kubectl& kubectl) {
  std::set<std::string, std::less<>> served;
  absl::Status status =
      kubectl.Get(absl::StrCat("/apis/", recommender::kVpaApiVersion), [&](kube::Value list) {
        list.Get("resources").ForEachElement([&](kube::Value resource) {
          served.emplace(resource.Get("name").String());
        });
        return absl::OkStatus();
      });
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  return served;
}

Check CheckCrds(Kubectl& kubectl) {
  Check check = {"crds", "The VPA and checkpoint types are served."};
  const auto served = ServedVpaResources(kubectl);
  if (!served.ok()) return std::move(check).Skip(served.status());
  const std::string fix =
      "Apply the VPA CRDs of 1.7 or later; Snug's source has them in third_party/vpa/.";
  for (const std::string_view name : {kVpaResource, kCheckpointResource}) {
    if (served->contains(name)) continue;
    check.findings.push_back(
        {.message = absl::StrCat(recommender::kVpaApiVersion, " does not serve ", name, "."),
         .fix = fix});
  }
  if (served->contains(kVpaResource) && !served->contains(kVpaStatusResource)) {
    check.findings.push_back({.severity = Severity::kWarning,
                              .message = "The VPA type has no status subresource, so a recommender "
                                         "needs leave to patch whole VPAs.",
                              .fix = fix});
  }
  return check;
}

Check CheckMetrics(Kubectl& kubectl, std::span<const Recommender> recommenders) {
  Check check = {"metrics"};
  if (std::ranges::all_of(recommenders,
                          [](const auto& one) { return one.Has("--use-external-metrics"); })) {
    check.passed = "The metrics API is not needed, since usage comes from external metrics.";
    return check;
  }
  int64_t pods = 0;
  const absl::Status status =
      kubectl.List("metrics.k8s.io/v1beta1", "pods", kubectl.ns(), [&](kube::Value) {
        ++pods;
        return absl::OkStatus();
      });
  if (absl::IsPermissionDenied(status)) return std::move(check).Skip(status);
  check.passed = absl::StrCat("The metrics API has usage for ", Count(pods, "pod"), ".");
  if (absl::IsNotFound(status)) {
    check.findings.push_back({.message = "There is no metrics API, so there are no samples.",
                              .fix = "Install metrics-server, or see --use-external-metrics."});
  } else if (!status.ok()) {
    check.findings.push_back(
        {.message = absl::StrCat("The metrics API fails: ", status.message()),
         .fix = "See `kubectl describe apiservice v1beta1.metrics.k8s.io` and its pods' logs."});
  } else if (pods == 0) {
    check.findings.push_back(
        {.severity = Severity::kWarning,
         .message = "The metrics API has usage for no pod.",
         .fix =
             "If pods are running, see in metrics-server's log whether it reaches the kubelets."});
  }
  return check;
}

Check CheckPrometheus(const usage::PrometheusOptions& options, const std::string& ns) {
  Check check = {"prometheus"};
  const absl::StatusOr<usage::Survey> survey = SurveyPrometheus(options, ns);
  if (!survey.ok()) {
    std::string fix = "Check --prometheus-address, and the flags for credentials and TLS.";
    if (absl::IsNotFound(survey.status())) {
      fix =
          "Have Prometheus scrape the kubelets' cAdvisor, or name its series and labels with the "
          "flags in `snug doctor --help`.";
    } else if (absl::IsFailedPrecondition(survey.status())) {
      fix = "Give those flags to the recommender, and to each command that reads Prometheus.";
    }
    check.findings.push_back({.message = std::string(survey.status().message()), .fix = fix});
    return check;
  }
  check.passed =
      absl::StrCat("Prometheus has recent usage and requests for namespace ", survey->ns, ".");
  if (!survey->has_requests) {
    check.findings.push_back(
        {.severity = Severity::kWarning,
         .message =
             absl::StrCat("Prometheus has usage but no ", usage::kRequestsMetric, " for namespace ",
                          survey->ns, ", so backtests lack today's requests."),
         .fix = "Have it scrape kube-state-metrics."});
  }
  return check;
}

}  // namespace vpa::cli::doctor
