// Whether each recommender may do what its flags call for.
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "capacity/inventory.h"
#include "cli/doctor/checks.h"
#include "kube/path.h"
#include "recommender/nodes/node_features.h"
#include "recommender/options.h"

namespace vpa::cli::doctor {
namespace {

using recommender::kCheckpointResource;
using recommender::kVpaResource;
using recommender::kVpaStatusResource;

constexpr std::string_view kVpaGroup = "autoscaling.k8s.io";

struct Permission {
  std::string_view group;
  std::string resource;  // with any subresource
  std::string_view verbs;
  Severity severity;
  std::string_view loss;
  std::string_view ns;    // empty: all
  std::string_view name;  // likewise
  // A version of the group, if the permission is needed only where the cluster serves that.
  std::string_view only_with;
};

constexpr std::string_view kNoTargets = "VPAs that target this kind get no recommendation";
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
  RETURN_IF_ERROR(kubectl.Send(
      kube::Post(kube::CollectionPath("authorization.k8s.io/v1", "subjectaccessreviews", ""),
                 json.EndObject().EndObject().EndObject().Take()),
      [&](kube::Value review) {
        allowed = review.Get("status").Get("allowed").Bool();
        return absl::OkStatus();
      }));
  return allowed;
}

// In the namespaces that it serves.
std::vector<Permission> NeedsForRecommending(const recommender::Options& options) {
  using enum Severity;
  const auto in = [](std::string_view group, std::string_view resource, std::string_view verbs,
                     Severity severity, std::string_view loss) {
    return Permission{group, std::string(resource), verbs, severity, loss};
  };
  std::vector<Permission> needs = {
      in(kVpaGroup, kVpaResource, "list watch", kError, "it cannot start"),
      in("", "pods", "list watch", kError, "it cannot start"),
      in("", "events", "list watch", kWarning, "evictions for memory are not counted"),
      in("apps", "deployments", "list watch", kError, kNoTargets),
      in("apps", "statefulsets", "list watch", kError, kNoTargets),
      in("apps", "daemonsets", "list watch", kError, kNoTargets),
      in("apps", "replicasets", "list watch", kWarning, kNoTargets),
      in("batch", "jobs", "list watch", kWarning, kNoTargets),
      in("batch", "cronjobs", "list watch", kWarning, kNoTargets),
      in("", "replicationcontrollers", "list watch", kWarning, kNoTargets),
      in("*", "*/scale", "get", kWarning, "VPAs that target custom kinds may get nothing")};
  if (!options.external_metrics) {
    needs.push_back(in("metrics.k8s.io", "pods", "list", kError, "it gets no samples"));
  } else {
    for (const std::string& metric : options.external_metrics->names) {
      if (metric.empty()) continue;
      needs.push_back(in("external.metrics.k8s.io", absl::AsciiStrToLower(metric), "list", kError,
                         "it gets no samples"));
    }
  }
  if (options.use_checkpoints) {
    needs.push_back(in(kVpaGroup, kCheckpointResource,
                       options.shadow ? "get list watch" : "get list watch create patch delete",
                       kError, "history does not survive a restart"));
  }
  if (options.shadow) return needs;
  needs.push_back(in(kVpaGroup, kVpaStatusResource, "patch", kError, "it cannot publish"));
  if (options.use_checkpoints) {
    needs.push_back(
        in(kVpaGroup, kVpaResource, "get", kWarning, "the checkpoints of deleted VPAs stay"));
  }
  if (options.events) {
    needs.push_back(in("", "events", "create", kWarning, "it cannot explain changes in Events"));
  }
  return needs;
}

// In every namespace, whichever it serves.
void AddNeedsForNodes(const recommender::Options& options, std::vector<Permission>& needs) {
  using enum Severity;
  for (const capacity::Kind kind : recommender::InventoryKindsFor(options)) {
    const capacity::Source& source = capacity::SourceOf(kind);
    needs.push_back(
        {.group = kube::GroupOf(source.api_version),
         .resource = std::string(source.resource),
         .verbs = "list watch",
         .severity = kError,
         .loss = "--fit-nodes or --capacity-metrics sees only part of the cluster",
         .only_with = source.part == capacity::Source::Part::kCustom ? source.api_version : ""});
  }
  if (options.capacity_metrics) {
    constexpr std::string_view kLoss =
        "--capacity-metrics misses what the cluster autoscaler reports";
    needs.push_back({"", "events", "list watch", kWarning, kLoss});
    needs.push_back(
        {"", "configmaps", "list watch", kWarning, kLoss, "", "cluster-autoscaler-status"});
  }
  if (options.sync_machinesets && !options.shadow) {
    needs.push_back({kube::GroupOf(capacity::kMachineApi), "machinesets", "list watch patch",
                     kError, "--sync-machinesets repairs nothing"});
  }
}

std::vector<Permission> NeedsOf(const Recommender& recommender, std::string_view ns) {
  using enum Severity;
  const recommender::Options& options = recommender.options;
  std::vector<Permission> needs = NeedsForRecommending(options);
  for (Permission& permission : needs) permission.ns = options.ns.empty() ? ns : options.ns;
  AddNeedsForNodes(options, needs);
  if (recommender.reviews_tokens) {
    constexpr std::string_view kLoss = "gRPC calls with a token are refused";
    needs.push_back({"authentication.k8s.io", "tokenreviews", "create", kError, kLoss});
    needs.push_back({"authorization.k8s.io", "subjectaccessreviews", "create", kError, kLoss});
  }
  if (recommender.elects && !options.shadow) {
    const kube::LeaseOptions& lease = recommender.lease;
    needs.push_back(
        {"coordination.k8s.io", "leases", "create", kError, "it cannot lead", lease.ns});
    needs.push_back({"coordination.k8s.io", "leases", "get update", kError, "it cannot lead",
                     lease.ns, lease.name});
  }
  return needs;
}

std::string NameOf(const ServiceAccount& account) {
  return absl::StrCat("ServiceAccount ", account.ns, "/", account.name);
}

// `asked` spares the questions that replicas and features share.
absl::Status FindRefusals(Kubectl& kubectl, const Recommender& recommender,
                          std::set<std::string>& asked, Check& check) {
  const ServiceAccount& account = recommender.account;
  if (absl::IsNotFound(kubectl.Send(
          {.path = kube::ObjectPath("v1", "serviceaccounts", account.ns, account.name)}))) {
    if (!asked.insert(NameOf(account)).second) return absl::OkStatus();
    check.findings.push_back({Severity::kError, NameOf(account), "It does not exist.",
                              "Install the recommender, or name its account with "
                              "--service-account NAMESPACE/NAME."});
    return absl::OkStatus();
  }
  for (const Permission& permission : NeedsOf(recommender, kubectl.ns())) {
    if (!permission.only_with.empty() &&
        absl::IsNotFound(kubectl.Send({.path = absl::StrCat("/apis/", permission.only_with)}))) {
      continue;
    }
    std::vector<std::string_view> refused;
    for (const std::string_view verb : absl::StrSplit(permission.verbs, ' ')) {
      const std::string question =
          absl::StrJoin(std::tuple(NameOf(account), permission.group, permission.resource, verb,
                                   permission.ns, permission.name),
                        " ");
      if (!asked.insert(question).second) continue;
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
                      permission.resource, "\"], ",
                      permission.name.empty()
                          ? ""
                          : absl::StrCat("resourceNames: [\"", permission.name, "\"], "),
                      "verbs: [", verbs, "]}")});
  }
  return absl::OkStatus();
}

}  // namespace

Check CheckPermissions(Kubectl& kubectl, std::span<const Recommender> recommenders) {
  Check check = {"permissions"};
  std::set<std::string> accounts;
  std::set<std::string> asked;
  for (const Recommender& recommender : recommenders) {
    accounts.insert(NameOf(recommender.account));
    const absl::Status status = FindRefusals(kubectl, recommender, asked, check);
    if (absl::IsPermissionDenied(status)) {
      return std::move(check).Skip(absl::PermissionDeniedError(
          "you may not ask what others may do, which takes create on subjectaccessreviews"));
    }
    if (!status.ok()) return std::move(check).Skip(status);
  }
  check.passed = absl::StrJoin(accounts, " and ") + " may do all that is needed.";
  return check;
}

}  // namespace vpa::cli::doctor
