#include "cli/openshift/openshift.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "kube/object_meta.h"

namespace vpa::cli {
namespace {

absl::Status List(Kubectl& kubectl, std::string_view api_version, std::string_view resource,
                  std::string_view ns, absl::FunctionRef<void(kube::Value)> read) {
  absl::Status status = kubectl.List(api_version, resource, ns, [&](kube::Value object) {
    read(object);
    return absl::OkStatus();
  });
  if (!absl::IsNotFound(status)) return status;
  return absl::NotFoundError(absl::StrFormat(
      "this cluster does not serve %s in %s; the command needs OpenShift with its machine API",
      resource, api_version));
}

absl::StatusOr<int64_t> ParseDecimal(std::string_view text) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number)) return number;
  return absl::InvalidArgumentError("expected a whole number");
}

}  // namespace

void AddDryRunFlag(FlagSet& flags, bool* dry_run) {
  flags.Add("dry-run", dry_run, "Check and show the change, but do not make it.");
}

void AddNodeCeilingFlag(FlagSet& flags, int64_t* ceiling) {
  *ceiling = capacity::kDefaultNodeCeiling;
  flags.Add({.name = "node-ceiling",
             .type = "N",
             .help = "The largest cluster that your platform supports.",
             .default_text = absl::StrCat(*ceiling),
             .set = [ceiling](std::string_view text) -> absl::Status {
               ASSIGN_OR_RETURN(*ceiling, ParseDecimal(text));
               if (*ceiling >= capacity::kLeastNodesTotal && *ceiling <= INT32_MAX) return {};
               return absl::InvalidArgumentError("expected a number from 3 to 2147483647");
             }});
}

void AddOptionalFlag(FlagSet& flags, std::string name, std::optional<int64_t>* value,
                     std::string help) {
  flags.Add({.name = std::move(name),
             .type = "N",
             .help = std::move(help),
             .set = ParseInto(value, ParseDecimal)});
}

absl::StatusOr<std::vector<capacity::MachineSet>> ListMachineSets(Kubectl& kubectl) {
  std::vector<capacity::MachineSet> sets;
  RETURN_IF_ERROR(List(kubectl, capacity::kMachineApi, "machinesets", kubectl.ns(),
                       [&](kube::Value set) { sets.push_back(capacity::MachineSet::Read(set)); }));
  std::ranges::sort(sets, {}, [](const auto& set) { return std::tie(set.ns, set.name); });
  return sets;
}

absl::StatusOr<Pools> Pools::List(Kubectl& kubectl) {
  Pools pools;
  ASSIGN_OR_RETURN(pools.sets, ListMachineSets(kubectl));
  RETURN_IF_ERROR(cli::List(kubectl, capacity::kMachineAutoscalerApi, "machineautoscalers",
                            kubectl.ns(), [&](kube::Value object) {
                              pools.autoscalers.push_back(
                                  capacity::MachineAutoscaler::Read(object));
                            }));
  return pools;
}

absl::StatusOr<std::optional<Autoscaler>> Autoscaler::Find(Kubectl& kubectl) {
  std::optional<Autoscaler> found;
  // A list, unlike a get, tells a missing object from a missing API.
  RETURN_IF_ERROR(List(kubectl, capacity::kClusterAutoscalerApi, "clusterautoscalers", "",
                       [&](kube::Value object) {
                         if (kube::ObjectMeta::Of(object).name != capacity::kAutoscalerName) return;
                         found = {capacity::AutoscalerSettings::Read(object), object.Json()};
                       }));
  return found;
}

}  // namespace vpa::cli
