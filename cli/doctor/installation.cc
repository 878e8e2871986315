#include <algorithm>
#include <memory>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "cli/doctor/checks.h"
#include "cli/fleet/wording.h"
#include "history/prometheus_client.h"
#include "history/survey.h"
#include "net/await.h"
#include "recommender/options.h"

namespace vpa::cli::doctor {
namespace {

using recommender::kCheckpointResource;
using recommender::kVpaResource;

constexpr std::string_view kVpaGroup = "autoscaling.k8s.io";
constexpr std::string_view kMetricsGroup = "metrics.k8s.io";
constexpr std::string_view kVpaStatus = "verticalpodautoscalers/status";

struct Permission {
  std::string_view group;
  std::string_view resource;  // with any subresource
  std::string_view verbs;
  Severity severity;
  std::string_view loss;
  std::string_view ns;    // empty: all
  std::string_view name;  // likewise
};

constexpr std::string_view kNoTargets = "VPAs that target this kind get no recommendation";
constexpr Permission kPermissions[] = {
    {kVpaGroup, kVpaResource, "list watch", Severity::kError, "it cannot start"},
    {kVpaGroup, kVpaStatus, "patch", Severity::kError, "it cannot publish"},
    {kVpaGroup, kCheckpointResource, "get list watch create patch delete", Severity::kError,
     "history does not survive a restart"},
    {"", "pods", "list watch", Severity::kError, "it cannot start"},
    {kMetricsGroup, "pods", "list", Severity::kError, "it gets no samples"},
    {"", "events", "list watch", Severity::kWarning, "evictions for memory are not counted"},
    {"", "events", "create", Severity::kWarning, "it cannot explain changes in Events"},
    {"apps", "deployments", "list watch", Severity::kError, kNoTargets},
    {"apps", "statefulsets", "list watch", Severity::kError, kNoTargets},
    {"apps", "daemonsets", "list watch", Severity::kError, kNoTargets},
    {"apps", "replicasets", "list watch", Severity::kWarning, kNoTargets},
    {"batch", "jobs", "list watch", Severity::kWarning, kNoTargets},
    {"batch", "cronjobs", "list watch", Severity::kWarning, kNoTargets},
    {"", "replicationcontrollers", "list watch", Severity::kWarning, kNoTargets},
    {"*", "*/scale", "get", Severity::kWarning, "VPAs that target custom kinds may get nothing"},
};

absl::StatusOr<bool> IsAllowed(Kubectl& kubectl, const ServiceAccount& account,
                               const Permission& permission, std::string_view verb) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(permission.resource, '/');
  JsonWriter json;
  json.BeginObject().Key("spec").BeginObject();
  json.Key("user").String(absl::StrCat("system:serviceaccount:", account.ns, ":", account.name));
  json.Key("groups").BeginArray().String("system:authenticated").String("system:serviceaccounts");
  json.String("system:serviceaccounts:" + account.ns).EndArray();
  json.Key("resourceAttributes").BeginObject().Key("namespace").String(permission.ns);
  json.Key("name").String(permission.name);
  json.Key("group").String(permission.group).Key("verb").String(verb);
  json.Key("resource").String(parts.first).Key("subresource").String(parts.second);
  bool allowed = false;
  RETURN_IF_ERROR(kubectl.Send({.method = "POST",
                                .path = "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                .content_type = kube::kJsonType,
                                .body = json.EndObject().EndObject().EndObject().Take()},
                               [&](kube::Value review) {
                                 allowed = review.Get("status").Get("allowed").Bool();
                                 return absl::OkStatus();
                               }));
  return allowed;
}

bool IsWrite(std::string_view verb) { return verb != "get" && verb != "list" && verb != "watch"; }

std::vector<Permission> NeedsOf(const Recommender& recommender, std::string_view ns) {
  std::vector<Permission> needs;
  for (Permission permission : kPermissions) {
    if (permission.resource == kCheckpointResource && recommender.storage == "prometheus") continue;
    if (permission.resource == "events" && permission.verbs == "create" && !recommender.events)
      continue;
    if (permission.group == kMetricsGroup && recommender.external_metrics) continue;
    permission.ns = recommender.options.ns.empty() ? ns : recommender.options.ns;
    needs.push_back(permission);
  }
  if (!recommender.elects || recommender.shadow) return needs;
  Permission lease = {"coordination.k8s.io", "leases",         "create",
                      Severity::kError,      "it cannot lead", recommender.lease.ns};
  needs.push_back(lease);
  lease.verbs = "get update";
  lease.name = recommender.lease.name;
  needs.push_back(lease);
  return needs;
}

std::string NameOf(const ServiceAccount& account) {
  return absl::StrCat("ServiceAccount ", account.ns, "/", account.name);
}

absl::Status FindRefusals(Kubectl& kubectl, const Recommender& recommender, Check& check) {
  const ServiceAccount& account = recommender.account;
  if (absl::IsNotFound(kubectl.Send(
          {.path = kube::ObjectPath("v1", "serviceaccounts", account.ns, account.name)}))) {
    check.findings.push_back({Severity::kError, NameOf(account), "It does not exist.",
                              "Install the recommender, or name its account with "
                              "--service-account NAMESPACE/NAME."});
    return absl::OkStatus();
  }
  for (const Permission& permission : NeedsOf(recommender, kubectl.ns())) {
    std::vector<std::string_view> refused;
    for (const std::string_view verb : absl::StrSplit(permission.verbs, ' ')) {
      if (recommender.shadow && IsWrite(verb)) continue;
      ASSIGN_OR_RETURN(const bool allowed, IsAllowed(kubectl, account, permission, verb));
      if (!allowed) refused.push_back(verb);
    }
    if (refused.empty()) continue;
    const std::string verbs = absl::StrJoin(refused, ", ");
    check.findings.push_back(
        {permission.severity, NameOf(account),
         absl::StrCat("It may not ", verbs, " ", permission.resource,
                      permission.ns.empty() ? "" : " in namespace ", permission.ns, ", so ",
                      permission.loss, "."),
         absl::StrCat("Add to its role: {apiGroups: [\"", permission.group, "\"], resources: [\"",
                      permission.resource, "\"], verbs: [", verbs, "]}")});
  }
  return absl::OkStatus();
}

absl::StatusOr<history::Survey> SurveyPrometheus(history::PrometheusOptions options,
                                                 std::string ns) {
  options.length = std::min(options.length, absl::Hours(1));  // is it being fed now?
  options.server.patience = absl::Seconds(5);
  net::EventLoop loop;
  ASSIGN_OR_RETURN(const std::unique_ptr<history::PrometheusClient> client,
                   history::PrometheusClient::Create(loop, options.server, {}));
  const absl::Time now = absl::Now();
  if (ns.empty()) {
    const auto list = [&](auto done) { return ListNamespaces(*client, options, now, done); };
    ASSIGN_OR_RETURN(const std::vector<std::string> all,
                     net::Await<absl::StatusOr<std::vector<std::string>>>(loop, list));
    ns = all.front();
  }
  return net::Await<absl::StatusOr<history::Survey>>(
      loop, [&](auto done) { return SurveyNamespace(*client, options, ns, now, done); });
}

}  // namespace

Check CheckCrds(Kubectl& kubectl) {
  Check check = {"crds", "The VPA and checkpoint types are served."};
  std::set<std::string, std::less<>> served;
  const absl::Status status =
      kubectl.Get(absl::StrCat("/apis/", recommender::kVpaApiVersion), [&](kube::Value list) {
        list.Get("resources").ForEachElement([&](kube::Value resource) {
          served.emplace(resource.Get("name").String());
        });
        return absl::OkStatus();
      });
  if (!status.ok() && !absl::IsNotFound(status)) return std::move(check).Skip(status);
  for (const std::string_view name : {kVpaResource, kCheckpointResource, kVpaStatus}) {
    if (served.contains(name) || (name == kVpaStatus && !served.contains(kVpaResource))) continue;
    check.findings.push_back(
        {.message = absl::StrCat(recommender::kVpaApiVersion, " does not serve ", name, "."),
         .fix = "Apply the VPA CRDs of 1.7 or later; Snug's source has them in third_party/vpa/."});
  }
  return check;
}

Check CheckPermissions(Kubectl& kubectl, std::span<const Recommender> recommenders) {
  Check check = {"permissions"};
  std::set<std::string> accounts;
  for (const Recommender& recommender : recommenders) {
    if (!accounts.insert(NameOf(recommender.account)).second) continue;  // a replica
    const absl::Status status = FindRefusals(kubectl, recommender, check);
    if (absl::IsPermissionDenied(status)) {
      return std::move(check).Skip(absl::PermissionDeniedError(
          "you may not ask what others may do, which takes create on subjectaccessreviews"));
    }
    if (!status.ok()) return std::move(check).Skip(status);
  }
  check.passed = absl::StrJoin(accounts, " and ") + " may do all that recommending needs.";
  return check;
}

Check CheckMetrics(Kubectl& kubectl) {
  Check check = {"metrics"};
  int64_t pods = 0;
  const absl::Status status =
      kubectl.List("metrics.k8s.io/v1beta1", "pods", kubectl.ns(), [&](kube::Value) {
        ++pods;
        return absl::OkStatus();
      });
  if (absl::IsPermissionDenied(status)) return std::move(check).Skip(status);
  check.passed = absl::StrCat("The metrics API has usage for ", fleet::Count(pods, "pod"), ".");
  if (absl::IsNotFound(status)) {
    check.findings.push_back(
        {.message = "There is no metrics API, so there are no samples.",
         .fix = "Install metrics-server, unless the recommender uses external metrics."});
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

Check CheckPrometheus(const history::PrometheusOptions& options, const std::string& ns) {
  Check check = {"prometheus"};
  const absl::StatusOr<history::Survey> survey = SurveyPrometheus(options, ns);
  if (!survey.ok()) {
    check.findings.push_back(
        {.message = std::string(survey.status().message()),
         .fix = absl::IsNotFound(survey.status())
                    ? "Have Prometheus scrape the kubelets' cAdvisor, or name its series and "
                      "labels with the flags in `snug doctor --help`."
                    : "Check --prometheus-address, and the flags for credentials and TLS."});
    return check;
  }
  check.passed =
      absl::StrCat("Prometheus has recent usage and requests for namespace ", survey->ns, ".");
  if (survey->requests.matchers.empty()) {
    check.findings.push_back(
        {.severity = Severity::kWarning,
         .message =
             absl::StrCat("Prometheus has usage but no ", history::kRequestsMetric,
                          " for namespace ", survey->ns, ", so backtests lack today's requests."),
         .fix = "Have it scrape kube-state-metrics."});
  }
  return check;
}

}  // namespace vpa::cli::doctor
