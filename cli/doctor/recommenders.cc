#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/flags.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/doctor/checks.h"
#include "cli/fleet/wording.h"
#include "kube/leader_election.h"
#include "kube/object_meta.h"
#include "recommender/options.h"

namespace vpa::cli::doctor {
namespace {

struct Instance {
  std::string pod;  // namespace/name
  recommender::Options options;
  bool elects = false;
  kube::LeaseOptions lease;
  bool shadow = false;
  bool standalone = false;

  bool Serves(const std::string& ns) const {
    return ns.empty() || (options.ns.empty() ? !options.Ignores(ns) : options.ns == ns);
  }
};

std::optional<Instance> ReadInstance(kube::Value container) {
  std::vector<std::string> command;
  std::vector<std::string> args;
  container.ForEachField([&](const kube::Field& field) {
    if (field.Is(3, "command")) command.emplace_back(field.String());
    if (field.Is(4, "args")) args.emplace_back(field.String());
  });
  if (!command.empty()) args.insert(args.begin(), command.begin() + 1, command.end());
  std::string_view image = container.Get(2, "image").String();
  image = image.substr(0, image.find('@'));
  image.remove_prefix(image.rfind('/') + 1);
  image = image.substr(0, image.find(':'));
  const bool serves = args.empty() || args[0] == "serve" || args[0].starts_with('-');
  const bool named = std::ranges::any_of(
      args, [](const std::string& arg) { return arg.starts_with("--recommender-name"); });
  if (!named && !(image == "snug" && serves) && !absl::StrContains(image, "vpa-recommender") &&
      container.Get(1, "name").String() != "vpa-recommender") {
    return std::nullopt;
  }

  Instance instance;
  std::string ignored;
  FlagSet flags;
  flags.Add("recommender-name", &instance.options.name, "");
  flags.Add("vpa-object-namespace", &instance.options.ns, "");
  flags.Add("ignored-vpa-object-namespaces", &ignored, "");
  flags.Add("leader-elect", &instance.elects, "");
  flags.Add("leader-elect-resource-name", &instance.lease.name, "");
  flags.Add("leader-elect-resource-namespace", &instance.lease.ns, "");
  flags.Add("shadow", &instance.shadow, "");
  flags.Add("standalone", &instance.standalone, "");
  ParseKnown(flags, args);
  instance.options.ignored_namespaces = absl::StrSplit(ignored, ',', absl::SkipEmpty());
  return instance;
}

bool Compete(const Instance& a, const Instance& b) {
  const bool take_turns =
      a.elects && b.elects && a.lease.ns == b.lease.ns && a.lease.name == b.lease.name;
  return a.options.name == b.options.name && a.Serves(b.options.ns) && b.Serves(a.options.ns) &&
         !take_turns;
}

}  // namespace

Check CheckRecommenders(Kubectl& kubectl) {
  Check check = {"recommenders"};
  std::vector<Instance> writers;
  // In every namespace: a recommender seldom runs in one that it serves.
  const absl::Status status = kubectl.List(
      {.path = kube::WithQuery("/api/v1/pods", "fieldSelector", "status.phase=Running")},
      [&](kube::Value pod) {
        const kube::ObjectMeta meta = kube::ObjectMeta::Of(pod);
        if (meta.value.Get(9, "deletionTimestamp").present()) return absl::OkStatus();
        pod.Get(2, "spec").ForEachField([&](const kube::Field& field) {
          if (!field.Is(2, "containers")) return;
          std::optional<Instance> found = ReadInstance(field);
          if (!found || found->shadow || found->standalone || !found->Serves(kubectl.ns())) return;
          found->pod = absl::StrCat(meta.ns, "/", meta.name);
          writers.push_back(*std::move(found));
        });
        return absl::OkStatus();
      });
  if (!status.ok()) return std::move(check).Skip(status);

  check.passed = fleet::Count(std::ssize(writers), "recommender pod") + ", with no rivals.";
  if (writers.empty()) {
    check.findings.push_back(
        {.severity = Severity::kInfo,
         .message = "No running pod looks like a recommender.",
         .fix = "Install one, unless it runs outside the cluster or under another image name."});
  }
  for (auto writer = writers.begin(); writer != writers.end(); ++writer) {
    const auto rival = std::find_if(writers.begin(), writer,
                                    [&](const Instance& other) { return Compete(*writer, other); });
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
