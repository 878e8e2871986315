// Checks each recommender's account against deploy/chart/files/features.yaml.
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/json.h"
#include "base/status.h"
#include "cli/doctor/checks.h"
#include "kube/path.h"
#include "yaml-cpp/yaml.h"

namespace vpa::cli::doctor {
namespace {

struct Permission {
  std::string group;
  std::string version;   // if set, it is needed only where the cluster serves this
  std::string resource;  // with any subresource
  std::string verbs;     // separated by commas
  std::string ns;        // empty: all
  std::string name;      // empty: all
  Severity severity = Severity::kError;
  std::string consequence;
};

std::pair<std::string, std::string> SplitAtFirst(char separator, std::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

absl::StatusOr<bool> IsAllowed(Kubectl& kubectl, const ServiceAccount& account,
                               const Permission& permission, std::string_view verb) {
  const auto [resource, subresource] = SplitAtFirst('/', permission.resource);
  const Json attributes = {{"namespace", permission.ns}, {"name", permission.name},
                           {"group", permission.group},  {"verb", verb},
                           {"resource", resource},       {"subresource", subresource}};
  const Json spec = {
      {"user", absl::StrCat("system:serviceaccount:", account.ns, ":", account.name)},
      {"groups",
       {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + account.ns}},
      {"resourceAttributes", attributes}};
  bool allowed = false;
  RETURN_IF_ERROR(kubectl.Send(
      kube::Post(kube::CollectionPath("authorization.k8s.io/v1", "subjectaccessreviews", ""),
                 ToText({{"spec", spec}})),
      [&](kube::Value review) {
        allowed = review.Get("status").Get("allowed").Bool();
        return absl::OkStatus();
      }));
  return allowed;
}

// Adds a permission for each resource that a need of the table names.
void AddPermissions(const YAML::Node& need, const Recommender& recommender, const std::string& ns,
                    std::vector<Permission>& permissions) {
  if (!need["error"] && !need["warning"]) return;
  const auto [verbs, resources] = SplitAtFirst(' ', need["allow"].Scalar());
  const auto name = need["name"].as<std::string>("");
  Permission permission = {.verbs = verbs,
                           .ns = ns,
                           .name = name == "$LEASE" ? recommender.lease.name : name,
                           .severity = need["error"] ? Severity::kError : Severity::kWarning,
                           .consequence = need[need["error"] ? "error" : "warning"].Scalar()};
  for (const std::string_view word : absl::StrSplit(resources, ' ')) {
    const auto [resource, api] = SplitAtFirst('.', word);
    std::tie(permission.group, permission.version) = SplitAtFirst('/', api);
    std::span<const std::string> names(&resource, 1);
    if (resource == "$METRICS") names = recommender.external_metrics;
    for (const std::string& each : names) {
      permission.resource = absl::AsciiStrToLower(each);
      if (!each.empty()) permissions.push_back(permission);
    }
  }
}

// `ns` stands for the served namespaces of a recommender that serves several.
std::vector<Permission> PermissionsFor(const Recommender& recommender, const std::string& ns) {
  const std::pair<const char*, std::string> scopes[] = {
      {"served", recommender.options.ns.empty() ? ns : recommender.options.ns},
      {"cluster", ""},
      {"lease", recommender.lease.ns}};
  std::vector<Permission> permissions;
  for (const YAML::Node& feature : YAML::Load(kFeatures)) {
    bool on = !feature["flag"] || recommender.Has(feature["flag"].Scalar());
    for (const YAML::Node& flag : feature["unless"]) on &= !recommender.Has(flag.Scalar());
    if (!on) continue;
    for (const auto& [scope, scope_ns] : scopes) {
      for (const YAML::Node& need : feature[scope]) {
        AddPermissions(need, recommender, scope_ns, permissions);
      }
    }
  }
  return permissions;
}

std::string NameOf(const ServiceAccount& account) {
  return absl::StrCat("ServiceAccount ", account.ns, "/", account.name);
}

// `asked` holds the checks already made, since replicas and features share many.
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
  ASSIGN_OR_RETURN(const auto served, ServedVpaResources(kubectl));
  for (Permission& permission : PermissionsFor(recommender, kubectl.ns())) {
    if (permission.resource == recommender::kVpaStatusResource &&
        served.contains(recommender::kVpaResource) && !served.contains(permission.resource)) {
      permission.resource = recommender::kVpaResource;
    }
    const std::string api = absl::StrCat(
        "/apis/", permission.group, permission.version == "any" ? "" : "/" + permission.version);
    if (!permission.version.empty() && absl::IsNotFound(kubectl.Send({.path = api}))) continue;
    std::vector<std::string_view> refused;
    for (const std::string_view verb : absl::StrSplit(permission.verbs, ',')) {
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
                      permission.consequence, "."),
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

std::string LeaseInUse(Kubectl& kubectl, const Recommender& recommender) {
  const kube::LeaseOptions& lease = recommender.lease;
  if (lease.fallback_name.empty() || !recommender.Has("--leader-elect")) return lease.name;
  const auto may_read = [&](const std::string& name) {
    const Permission read = {
        .group = "coordination.k8s.io", .resource = "leases", .ns = lease.ns, .name = name};
    return IsAllowed(kubectl, recommender.account, read, "get").value_or(false);
  };
  return !may_read(lease.name) && may_read(lease.fallback_name) ? lease.fallback_name : lease.name;
}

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
