// Whether each recommender may do what its flags call for.
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "cli/doctor/checks.h"
#include "kube/path.h"
#include "recommender/options.h"

namespace vpa::cli::doctor {
namespace {

using recommender::kCheckpointResource;
using recommender::kVpaResource;
using recommender::kVpaStatusResource;

constexpr std::string_view kVpaGroup = "autoscaling.k8s.io";
constexpr std::string_view kMetricsGroup = "metrics.k8s.io";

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
    {kVpaGroup, kVpaStatusResource, "patch", Severity::kError, "it cannot publish"},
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

}  // namespace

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

}  // namespace vpa::cli::doctor
