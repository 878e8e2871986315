#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/flags.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/doctor/checks.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "recommender/options.h"

namespace vpa::cli::doctor {
namespace {

// An empty `ns` stands for any.
bool Serves(const Recommender& instance, const std::string& ns) {
  const recommender::Options& options = instance.options;
  return ns.empty() || (options.ns.empty() ? !options.Ignores(ns) : options.ns == ns);
}

std::optional<Recommender> ReadRecommender(kube::Value container) {
  std::vector<std::string> command;
  std::vector<std::string> args;
  bool redirected = false;
  container.ForEachField([&](const kube::Field& field) {
    if (field.Is(3, "command")) command.emplace_back(field.String());
    if (field.Is(4, "args")) args.emplace_back(field.String());
    const std::string_view variable = field.Is(7, "env") ? field.Get(1, "name").String() : "";
    redirected |= variable == "KUBECONFIG" || variable == "KUBERNETES_SERVICE_HOST";
  });
  if (!command.empty()) args.insert(args.begin(), command.begin() + 1, command.end());
  std::string_view image = container.Get(2, "image").String();
  image = image.substr(0, image.find('@'));
  image.remove_prefix(image.rfind('/') + 1);
  const std::string_view tag = image.substr(image.find(':') + 1);
  image = image.substr(0, image.find(':'));
  const bool serves = args.empty() || args[0] == "serve" || args[0].starts_with('-');
  const bool named = std::ranges::any_of(
      args, [](const std::string& arg) { return arg.starts_with("--recommender-name"); });
  if (!named && !(image == "snug" && serves) && !absl::StrContains(image, "vpa-recommender") &&
      container.Get(1, "name").String() != "vpa-recommender") {
    return std::nullopt;
  }

  Recommender instance = {.args = std::move(args)};
  if (instance.Has("--standalone")) return std::nullopt;
  recommender::Options& options = instance.options;
  std::string ignored;
  FlagSet flags;
  instance.lease.name.clear();
  std::string kubeconfig;
  flags.Add("kubeconfig", &kubeconfig, "");
  flags.Add("recommender-name", &options.name, "");
  flags.Add("vpa-object-namespace", &options.ns, "");
  flags.Add("ignored-vpa-object-namespaces", &ignored, "");
  flags.Add("leader-elect-resource-name", &instance.lease.name, "");
  flags.Add("leader-elect-resource-namespace", &instance.lease.ns, "");
  flags.Add("external-metrics-cpu-metric", &instance.external_metrics[model::kCpu], "");
  flags.Add("external-metrics-memory-metric", &instance.external_metrics[model::kMemory], "");
  ParseKnown(flags, instance.args);
  instance.own_credentials = redirected || !kubeconfig.empty();
  if (instance.lease.name.empty()) {
    instance.lease.name = kube::LeaseOptions().name;
    // Upstream's images have its version for a tag. Snug's may have any name.
    const std::string_view upstream = image == "snug" ? "" : absl::StripPrefix(tag, "v");
    if (upstream.starts_with("1.2.")) instance.lease.name = kube::kOldLeaseName;
    if (!upstream.starts_with("1.")) instance.lease.fallback_name = kube::kOldLeaseName;
  }
  options.ignored_namespaces = absl::StrSplit(ignored, ',', absl::SkipEmpty());
  return instance;
}

bool WriteSameVpas(const Recommender& a, const Recommender& b) {
  const bool share_lease = a.Has("--leader-elect") && b.Has("--leader-elect") &&
                           a.lease.ns == b.lease.ns && a.lease.name == b.lease.name;
  return a.options.name == b.options.name && Serves(a, b.options.ns) && Serves(b, a.options.ns) &&
         !share_lease;
}

}  // namespace

bool Recommender::Has(std::string_view flag) const {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::StripPrefix(flag, "--"), '=');
  const auto& [name, wanted] = parts;
  const auto parse = [&](auto value) {
    FlagSet flags;
    flags.Add(name, &value, "");
    ParseKnown(flags, args);
    return value;
  };
  if (wanted.empty()) return parse(false);
  return wanted == "false" ? !parse(true) : parse(std::string()) == wanted;
}

absl::StatusOr<std::vector<Recommender>> FindRecommenders(Kubectl& kubectl) {
  std::vector<Recommender> all;
  RETURN_IF_ERROR(kubectl.List(
      {.path = kube::WithQuery(kube::CollectionPath("v1", "pods", ""), "fieldSelector",
                               "status.phase=Running")},
      [&](kube::Value pod) {
        const kube::ObjectMeta meta = kube::ObjectMeta::Of(pod);
        if (meta.value.Get(9, "deletionTimestamp").present()) return absl::OkStatus();
        const kube::Value spec = pod.Get(2, "spec");
        spec.ForEachField([&](const kube::Field& field) {
          if (!field.Is(2, "containers")) return;
          std::optional<Recommender> found = ReadRecommender(field);
          if (!found || !Serves(*found, kubectl.ns())) return;
          const std::string account(spec.Get(8, "serviceAccountName").String());
          found->account = {std::string(meta.ns), account.empty() ? "default" : account};
          found->pod = meta.FullName();
          all.push_back(*std::move(found));
        });
        return absl::OkStatus();
      }));
  for (Recommender& instance : all) instance.lease.name = LeaseInUse(kubectl, instance);
  return all;
}

Check CheckRecommenders(const absl::StatusOr<std::vector<Recommender>>& found) {
  Check check = {"recommenders"};
  if (!found.ok()) return std::move(check).Skip(found.status());
  std::vector<Recommender> writers = *found;
  std::erase_if(writers, [](const Recommender& instance) { return instance.Has("--shadow"); });
  std::erase_if(writers, [&](const Recommender& instance) {
    if (!instance.own_credentials) return false;
    check.findings.push_back(
        {Severity::kInfo, "Pod " + instance.pod,
         "It has its own kubeconfig or server address, so it may serve another cluster and is not "
         "checked.",
         "If it serves this one, see that no other recommender has its --recommender-name."});
    return true;
  });
  check.passed = Count(std::ssize(writers), "recommender pod") + ", with no rivals.";
  if (writers.empty() && check.findings.empty()) {
    check.findings.push_back(
        {.severity = Severity::kInfo,
         .message = "No running pod looks like a recommender that writes.",
         .fix = "Install one, unless it runs outside the cluster or under another image name."});
  }
  for (auto writer = writers.begin(); writer != writers.end(); ++writer) {
    const auto rival = std::find_if(writers.begin(), writer, [&](const Recommender& other) {
      return WriteSameVpas(*writer, other);
    });
    if (rival == writer) continue;
    check.findings.push_back(
        {Severity::kError, "Pod " + writer->pod,
         absl::StrCat("It and ", rival->pod, " both serve the name ", Quoted(writer->options.name),
                      ", so they overwrite each other's statuses and checkpoints."),
         "Stop one, give both --leader-elect with the same Lease, or give one another "
         "--recommender-name."});
  }
  return check;
}

}  // namespace vpa::cli::doctor
