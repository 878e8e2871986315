// `snug autoscaler describe`, `create`, `edit` and `delete`.
#include <iostream>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/openshift/openshift.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "kube/path.h"

namespace vpa::cli {
namespace {

using capacity::AutoscalerSettings;

constexpr std::string_view kResource = "clusterautoscalers";

enum class Verb : uint8_t { kDescribe, kCreate, kEdit, kDelete };

struct Arguments {
  KubectlFlags kubectl;
  AutoscalerSettings changes;
  int64_t node_ceiling = capacity::kDefaultNodeCeiling;
  std::string format;
  bool dry_run = false;
  bool yes = false;
};

std::string Path() {
  return kube::ObjectPath(capacity::kClusterAutoscalerApi, kResource, "",
                          capacity::kAutoscalerName);
}

absl::Status Confirm(const Arguments& arguments, std::string_view question) {
  if (arguments.yes || arguments.dry_run) return absl::OkStatus();
  absl::FPrintF(stderr, "%s [y/N] ", question);
  std::string line;
  if (!std::getline(std::cin, line)) absl::FPrintF(stderr, "\n");
  const std::string answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(line));
  if (answer == "y" || answer == "yes") return absl::OkStatus();
  return absl::CancelledError("nothing was changed; answer y, or pass --yes");
}

// A limit that the pools already break is allowed, but is seldom meant.
absl::Status ConfirmLimit(const Arguments& arguments, Kubectl& kubectl, int64_t limit) {
  const absl::StatusOr<Pools> pools = Pools::List(kubectl);
  if (!pools.ok()) {
    Warn(absl::StrCat("the limit was not compared with the pools: ", pools.status().message()));
    return absl::OkStatus();
  }
  int64_t least = 0;
  for (const capacity::MachineSet& set : pools->sets) least += pools->SizeOf(set).least();
  if (least <= limit) return absl::OkStatus();
  Warn(
      absl::StrFormat("the pools run at least %d nodes, more than --max-nodes-total=%d, so none "
                      "of them could grow",
                      least, limit));
  return Confirm(arguments, "Set the limit anyway?");
}

absl::Status Save(const Arguments& arguments, Kubectl& kubectl,
                  const std::optional<Autoscaler>& existing) {
  AutoscalerSettings settings =
      existing ? existing->settings : AutoscalerSettings::Defaults(arguments.node_ceiling);
  settings.Apply(arguments.changes);
  if (arguments.changes.max_nodes_total) {
    RETURN_IF_ERROR(ConfirmLimit(arguments, kubectl, *arguments.changes.max_nodes_total));
  }
  if (!arguments.dry_run) {
    RETURN_IF_ERROR(kubectl.Send(
        existing ? kube::MergePatch(Path(), arguments.changes.ToJson())
                 : kube::Post(kube::CollectionPath(capacity::kClusterAutoscalerApi, kResource, ""),
                              settings.ToJson())));
  }
  return Print(absl::StrCat("Autoscaler ", existing ? "updated" : "created",
                            arguments.dry_run ? " (dry run)\n" : "\n", settings.Describe()));
}

absl::Status Delete(const Arguments& arguments, Kubectl& kubectl) {
  ASSIGN_OR_RETURN(const Pools pools, Pools::List(kubectl));
  std::vector<std::string> autoscaled;
  for (const capacity::MachineSet& set : pools.sets) {
    if (pools.SizeOf(set).bounds) autoscaled.push_back(Printable(set.name));
  }
  if (!autoscaled.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("these pools are still autoscaled: ", absl::StrJoin(autoscaled, ", "),
                     "; first give each a fixed size with `snug pool edit NAME --replicas N`"));
  }
  RETURN_IF_ERROR(Confirm(arguments, "Delete the cluster's autoscaler?"));
  if (arguments.dry_run) return Print("Autoscaler deleted (dry run)\n");
  RETURN_IF_ERROR(kubectl.Send({.method = "DELETE", .path = Path()}));
  return Print("Autoscaler deleted\n");
}

absl::Status Run(Verb verb, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  ASSIGN_OR_RETURN(const std::optional<Autoscaler> existing, Autoscaler::Find(*kubectl));
  if (verb == Verb::kCreate) {
    if (!existing) return Save(arguments, *kubectl, existing);
    return absl::AlreadyExistsError(
        "this cluster already has an autoscaler; change it with `snug autoscaler edit`");
  }
  if (!existing) {
    return absl::NotFoundError(
        "no autoscaler is defined for this cluster; define one with `snug autoscaler create`");
  }
  if (verb == Verb::kEdit) return Save(arguments, *kubectl, existing);
  if (verb == Verb::kDelete) return Delete(arguments, *kubectl);
  return IsDataFormat(arguments.format) ? PrintData(arguments.format, existing->json)
                                        : Print(existing->settings.Describe());
}

void AddSettingFlags(FlagSet& flags, AutoscalerSettings& changes) {
  AddOptionalFlag(flags, "max-nodes-total", &changes.max_nodes_total,
                  "The autoscaler adds no node once the cluster has this many. From 3 to "
                  "--node-ceiling; a new autoscaler gets 500, or the ceiling if that is lower.");
  AddOptionalFlag(
      flags, "max-pod-grace-period", &changes.max_pod_grace_period,
      "The most seconds that a pod gets to stop when its node is removed. At least 600, "
      "or 0 for no cap; a new autoscaler gets 600.");
  flags
      .Add("max-node-provision-time", &changes.max_node_provision_time,
           "How long to wait for a new node before giving up on it. From 15m to 60m; a new "
           "autoscaler gets 15m.")
      .type = "DURATION";
  AddOptionalFlag(
      flags, "pod-priority-threshold", &changes.pod_priority_threshold,
      "Pods of a lower priority neither cause a scale-up nor prevent a scale-down. From "
      "-2147483648 to 1000000000; a new autoscaler gets -10.");
}

template <Verb kVerb>
Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  if (kVerb == Verb::kCreate || kVerb == Verb::kEdit) {
    AddSettingFlags(flags, arguments->changes);
    AddNodeCeilingFlag(flags, &arguments->node_ceiling);
  }
  if (kVerb == Verb::kDescribe) {
    AddOutputFlag(flags, &arguments->format, {"text", "json", "yaml"});
  } else {
    AddDryRunFlag(flags, &arguments->dry_run);
    flags.Add("yes", &arguments->yes, "Do not ask for confirmation.").letter = 'y';
  }
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kNamespace, capacity::kMachineNamespace);
  return [arguments](const std::vector<std::string>& extra) {
    if (!extra.empty()) return Fail("unexpected argument " + Quoted(extra[0]), kExitUsage);
    const absl::Status usage = arguments->changes.Validate(arguments->node_ceiling);
    if (!usage.ok()) return Fail(usage.message(), kExitUsage);
    if (kVerb == Verb::kEdit && arguments->changes == AutoscalerSettings()) {
      return Fail("give a setting to change; see `snug autoscaler edit --help`", kExitUsage);
    }
    return ExitCode(Run(kVerb, *arguments));
  };
}

}  // namespace

std::vector<Command> AutoscalerCommands() {
  return {
      {.name = "autoscaler describe",
       .usage = "[-o json|yaml] [flags]",
       .summary = "Show the settings of OpenShift's cluster autoscaler.",
       .define = Define<Verb::kDescribe>},
      {.name = "autoscaler create",
       .usage = "[flags]",
       .summary = "Define the cluster autoscaler.",
       .define = Define<Verb::kCreate>},
      {.name = "autoscaler edit",
       .usage = "[flags]",
       .summary = "Change the cluster autoscaler's settings.",
       .details = "Settings that are not given stay as they are.",
       .define = Define<Verb::kEdit>},
      {.name = "autoscaler delete",
       .usage = "[--yes] [flags]",
       .summary = "Delete the cluster autoscaler, once no pool is autoscaled.",
       .define = Define<Verb::kDelete>},
  };
}

}  // namespace vpa::cli
