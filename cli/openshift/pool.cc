// `snug pool list`, `create` and `edit`.
#include <algorithm>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/pool_size.h"
#include "cli/openshift/openshift.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "kube/labels.h"
#include "kube/path.h"

namespace vpa::cli {
namespace {

using capacity::MachineAutoscaler;
using capacity::MachineSet;
using capacity::PoolCheck;
using capacity::PoolSize;

constexpr std::string_view kAutoscalers = "machineautoscalers";
// The name becomes the value of a label.
constexpr size_t kMaxNameLength = 63;

struct Arguments {
  KubectlFlags kubectl;
  std::string format;
  bool create = false;
  std::string from;
  std::optional<int64_t> replicas;
  std::optional<int64_t> min;
  std::optional<int64_t> max;
  int64_t node_ceiling = 0;
  bool dry_run = false;
};

absl::Status List(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  ASSIGN_OR_RETURN(const Pools pools, Pools::List(*kubectl));
  std::vector<std::vector<std::string>> rows = {
      {"NAME", "SCALING", "REPLICAS", "READY", "MIN", "MAX"}};
  Json json = {{"version", 1}, {"pools", Json::array()}};
  for (const MachineSet& set : pools.sets) {
    const std::optional<capacity::Bounds> bounds = pools.SizeOf(set).bounds;
    rows.push_back({set.name, bounds ? "autoscaled" : "fixed", absl::StrCat(set.replicas),
                    absl::StrCat(set.ready), bounds ? absl::StrCat(bounds->min) : "-",
                    bounds ? absl::StrCat(bounds->max) : "-"});
    Json pool = {{"name", set.name},
                 {"autoscaled", bounds.has_value()},
                 {"replicas", set.replicas},
                 {"ready_replicas", set.ready}};
    if (bounds) pool.update({{"min_replicas", bounds->min}, {"max_replicas", bounds->max}});
    json["pools"].push_back(pool);
  }
  if (IsDataFormat(arguments.format)) return PrintData(arguments.format, ToText(json));
  return Print(pools.sets.empty() ? "No pools found.\n" : FormatTable(rows, 2));
}

// A bound that is not given is kept.
absl::StatusOr<PoolSize> WantedSize(const Arguments& arguments,
                                    const std::optional<PoolSize>& before) {
  PoolSize size = {.replicas = arguments.replicas.value_or(0)};
  if (!arguments.replicas) {
    if ((!before || !before->bounds) && (!arguments.min || !arguments.max)) {
      return absl::InvalidArgumentError(
          "a pool that is not autoscaled yet needs both --min-replicas and --max-replicas");
    }
    size.bounds = {arguments.min ? *arguments.min : before->least(),
                   arguments.max ? *arguments.max : before->most()};
    size.replicas = before ? before->replicas : size.least();
  }
  RETURN_IF_ERROR(capacity::Validate(size));
  return size;
}

absl::Status RunChecks(Kubectl& kubectl, capacity::PoolChange change) {
  ASSIGN_OR_RETURN(const std::optional<Autoscaler> autoscaler, Autoscaler::Find(kubectl));
  if (autoscaler) change.max_nodes_total = autoscaler->settings.max_nodes_total.value_or(0);
  if (!autoscaler && change.after.bounds) {
    absl::FPrintF(stderr,
                  "snug: info: the pool will not scale until the cluster has an autoscaler; see "
                  "`snug autoscaler create`\n");
  }
  bool refused = false;
  for (const auto& [number, level, message] : capacity::CheckPools(change)) {
    absl::FPrintF(stderr, "snug: %s: %s\n", PoolCheck::kLevelNames[static_cast<size_t>(level)],
                  message);
    refused |= level == PoolCheck::Level::kError;
  }
  return refused ? absl::FailedPreconditionError("nothing was changed") : absl::OkStatus();
}

// The writes that give the pool `name` a MachineAutoscaler with `size`'s bounds, or none.
std::vector<kube::Request> AutoscalerWrites(const Pools& pools, const std::string& ns,
                                            const std::string& name, const PoolSize& size) {
  std::vector<kube::Request> writes;
  for (MachineAutoscaler autoscaler : pools.autoscalers) {
    if (autoscaler.target != name) continue;
    const std::string path =
        kube::ObjectPath(capacity::kMachineAutoscalerApi, kAutoscalers, ns, autoscaler.name);
    if (size.bounds) {
      autoscaler.bounds = *size.bounds;
      writes.push_back(kube::MergePatch(path, capacity::MachineAutoscalerJson(autoscaler)));
    } else {
      writes.push_back({.method = "DELETE", .path = path});
    }
  }
  if (size.bounds && writes.empty()) {
    writes.push_back(
        kube::Post(kube::CollectionPath(capacity::kMachineAutoscalerApi, kAutoscalers, ns),
                   capacity::MachineAutoscalerJson({ns, name, name, *size.bounds})));
  }
  return writes;
}

// There are no transactions, so the server first tries every write without keeping it.
absl::Status WriteAll(Kubectl& kubectl, const std::vector<kube::Request>& writes) {
  for (kube::Request trial : writes) {
    trial.path = kube::WithQuery(trial.path, "dryRun", "All");
    RETURN_IF_ERROR(WithContext("nothing was changed", kubectl.Send(std::move(trial))));
  }
  for (const kube::Request& write : writes) {
    RETURN_IF_ERROR(
        WithContext("the change may be incomplete; see `snug pool list`", kubectl.Send(write)));
  }
  return absl::OkStatus();
}

absl::StatusOr<const MachineSet*> FindPool(const Pools& pools, std::string_view name) {
  const auto found = std::ranges::find(pools.sets, name, &MachineSet::name);
  if (found != pools.sets.end()) return &*found;
  return absl::NotFoundError(
      absl::StrCat("there is no pool ", Quoted(name), "; `snug pool list` shows them"));
}

absl::Status Change(const Arguments& arguments, const std::string& name) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  ASSIGN_OR_RETURN(const Pools pools, Pools::List(*kubectl));
  if (arguments.create && FindPool(pools, name).ok()) {
    return absl::AlreadyExistsError(
        absl::StrCat("the pool ", Quoted(name), " exists; change it with `snug pool edit`"));
  }
  ASSIGN_OR_RETURN(const MachineSet* set,
                   FindPool(pools, arguments.create ? arguments.from : name));
  capacity::PoolChange change = {.node_ceiling = arguments.node_ceiling};
  for (const MachineSet& other : pools.sets) {
    if (other.name != name) change.others.push_back(pools.SizeOf(other));
  }
  if (!arguments.create) change.before = pools.SizeOf(*set);
  ASSIGN_OR_RETURN(change.after, WantedSize(arguments, change.before));
  RETURN_IF_ERROR(RunChecks(*kubectl, change));

  const PoolSize& size = change.after;
  std::vector<kube::Request> writes = AutoscalerWrites(pools, set->ns, name, size);
  if (arguments.create) {
    RETURN_IF_ERROR(kubectl->Get(capacity::PathOf(*set), [&](kube::Value original) {
      writes.insert(writes.begin(),
                    kube::Post(kube::CollectionPath(capacity::kMachineApi, "machinesets", set->ns),
                               capacity::CopyMachineSet(original, name, size.replicas)));
      return absl::OkStatus();
    }));
  } else if (!size.bounds) {
    writes.push_back(
        kube::MergePatch(capacity::PathOf(*set), capacity::FixedSizePatch(size.replicas)));
  }
  if (!arguments.dry_run) RETURN_IF_ERROR(WriteAll(*kubectl, writes));
  return Print(absl::StrCat(
      "Pool ", Printable(name), arguments.create ? " created: " : " updated: ",
      size.bounds ? absl::StrFormat("autoscaled from %d to %d nodes", size.least(), size.most())
                  : absl::StrFormat("fixed at %d nodes", size.replicas),
      arguments.dry_run ? " (dry run)\n" : "\n"));
}

// Empty if there is none.
std::string UsageFault(const Arguments& arguments, const std::vector<std::string>& names) {
  if (names.size() != 1) return "give the name of one pool";
  if (arguments.create && (!kube::IsSubdomain(names[0]) || names[0].size() > kMaxNameLength)) {
    return "a pool's name is up to 63 lower-case letters and digits, with - or . between them";
  }
  if (arguments.create && arguments.from.empty()) return "give --from, the pool to copy";
  if (arguments.replicas.has_value() == (arguments.min || arguments.max)) {
    return "give either --replicas, or --min-replicas and --max-replicas";
  }
  // A bound that is not given is known only once the pool has been read.
  PoolSize given = {.replicas = arguments.replicas.value_or(0)};
  if (!arguments.replicas)
    given.bounds = {arguments.min.value_or(0), arguments.max.value_or(INT32_MAX)};
  return std::string(capacity::Validate(given).message());
}

Action DefineList(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "json", "yaml"});
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kNamespace, capacity::kMachineNamespace);
  return [arguments](const std::vector<std::string>& extra) {
    if (!extra.empty()) return Fail("unexpected argument " + Quoted(extra[0]), kExitUsage);
    return ExitCode(List(*arguments));
  };
}

template <bool kCreate>
Action DefineChange(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  arguments->create = kCreate;
  if (kCreate) flags.Add("from", &arguments->from, "The pool to copy.").type = "POOL";
  AddOptionalFlag(flags, "replicas", &arguments->replicas,
                  "A fixed number of nodes. Turns autoscaling off.");
  AddOptionalFlag(flags, "min-replicas", &arguments->min,
                  "The fewest nodes that the autoscaler leaves; 0 or more.");
  AddOptionalFlag(flags, "max-replicas", &arguments->max,
                  "The most nodes that the autoscaler adds up to; at least 1 and the minimum.");
  AddNodeCeilingFlag(flags, &arguments->node_ceiling);
  AddDryRunFlag(flags, &arguments->dry_run);
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kNamespace, capacity::kMachineNamespace);
  return [arguments](const std::vector<std::string>& names) {
    const std::string fault = UsageFault(*arguments, names);
    return fault.empty() ? ExitCode(Change(*arguments, names[0])) : Fail(fault, kExitUsage);
  };
}

}  // namespace

std::vector<Command> PoolCommands() {
  return {
      {.name = "pool list",
       .usage = "[flags]",
       .summary = "List OpenShift's machine pools and their sizes.",
       .define = DefineList},
      {.name = "pool create",
       .usage = "NAME --from POOL (--replicas N | --min-replicas N --max-replicas N) [flags]",
       .summary = "Create a machine pool as a copy of another.",
       .define = DefineChange<true>},
      {.name = "pool edit",
       .usage = "NAME (--replicas N | --min-replicas N --max-replicas N) [flags]",
       .summary = "Give a machine pool a fixed size, or autoscale it.",
       .define = DefineChange<false>},
  };
}

}  // namespace vpa::cli
