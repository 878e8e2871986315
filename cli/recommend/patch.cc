#include "cli/recommend/patch.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "plan/change.h"

namespace vpa::cli {
namespace {

using backtest::ContainerProposal;
using backtest::Proposal;
using model::kCpu;
using model::kMemory;
using model::kResources;
using model::Resource;

// Without the "kind/" that sets it apart from a namesake.
std::string_view ObjectName(const Proposal& proposal) {
  return std::string_view(proposal.name).substr(proposal.name.find('/') + 1);
}

// Memory is rounded up to a whole MiB, but not past the limit that will be in force.
Json ResourcesJson(const ContainerProposal& container, bool guaranteed) {
  constexpr int64_t kMiB = 1 << 20;
  model::Usage requests = container.advice.target;
  model::Usage limits = guaranteed ? requests : container.higher_limit;
  for (model::Amount* bytes : {&requests[kMemory], &limits[kMemory]}) {
    if (*bytes > 0) *bytes = (*bytes + kMiB - 1) / kMiB * kMiB;
  }
  const model::Amount limit = std::max(limits[kMemory], container.limit[kMemory]);
  if (limit > 0) requests[kMemory] = std::min(requests[kMemory], limit);
  // Or else its pods could become Guaranteed.
  if (!guaranteed && limits[kCpu] > 0)
    limits[kCpu] = std::max(limits[kCpu], requests[kCpu] * 5 / 4);
  Json json = {{"requests", AmountsJson(requests)}};
  if (limits != model::kNoReading) json["limits"] = AmountsJson(limits);
  return json;
}

Json PatchJson(const Proposal& proposal, std::span<const ContainerProposal> containers) {
  Json pod = Json::object();
  for (const bool init : {false, true}) {
    for (const ContainerProposal& container : containers) {
      if (container.init != init || container.injected) continue;
      pod[init ? "initContainers" : "containers"].push_back(
          {{"name", container.name}, {"resources", ResourcesJson(container, proposal.guaranteed)}});
    }
  }
  Json spec = {{"template", {{"spec", pod}}}};
  if (proposal.kind == "CronJob") spec = {{"jobTemplate", {{"spec", spec}}}};
  return {{"metadata", {{"namespace", proposal.ns}, {"name", ObjectName(proposal)}}},
          {"spec", spec}};
}

}  // namespace

Json AmountsJson(const model::Usage& amounts) {
  Json json = Json::object();
  for (const Resource resource : kResources) {
    if (amounts[resource] < 0) continue;
    json[model::kResourceNames[resource]] = QuantityOf(resource, amounts[resource]).ToString();
  }
  return json;
}

std::string WhyNoPatch(const Proposal& proposal, absl::Time end) {
  // An unknown kind is taken to be a Deployment.
  constexpr std::string_view kKinds[] = {
      "",           "Deployment", "StatefulSet",          "DaemonSet",
      "ReplicaSet", "CronJob",    "ReplicationController"};
  if (std::ranges::count(kKinds, proposal.kind) == 0) return "set its requests where it is defined";
  const auto is_gone = [&](const ContainerProposal& own) {
    return end - own.last_sample > absl::Hours(24);
  };
  if (proposal.kind != "CronJob" && std::ranges::all_of(proposal.containers, is_gone)) {
    return "it has not run for a day, and may have been deleted";
  }
  return "";
}

Json PatchJson(const Proposal& proposal) { return PatchJson(proposal, proposal.containers); }

std::string KubectlCommands(const Proposal& proposal) {
  using plan::ShellWord;
  const std::string kind =
      proposal.kind.empty() ? "deployment" : absl::AsciiStrToLower(proposal.kind);
  std::string lines;
  for (const ContainerProposal& container : proposal.containers) {
    if (container.injected) continue;
    absl::StrAppend(&lines, "kubectl patch ",
                    ShellWord(absl::StrCat(kind, "/", ObjectName(proposal))), " ",
                    ShellWord("--namespace=" + proposal.ns), " -p ",
                    ShellWord(ToText(PatchJson(proposal, {&container, 1}))), "\n");
  }
  return lines;
}

std::vector<std::string> Cautions(std::span<const Proposal> proposals) {
  std::vector<std::string> cautions;
  const auto add = [&](std::string_view before, std::string_view after, auto holds) {
    const auto count = std::ranges::count_if(
        proposals, [&](const Proposal& own) { return std::ranges::any_of(own.containers, holds); });
    if (count > 0) cautions.push_back(absl::StrCat(before, Count(count, "workload"), after));
  };
  // A guard can keep only a request that it knows of.
  add("under a day of history and no known requests for ",
      "; do not lower a request to those values yet", [](const ContainerProposal& own) {
        return own.short_history && own.request == usage::kNoReading;
      });
  add("a request falls by over half in ", "; `snug plan` would go there in steps",
      [](const ContainerProposal& own) {
        return std::ranges::any_of(kResources, [&](Resource r) {
          return own.advice.target[r] >= 0 &&
                 2 * own.advice.target[r] < model::ToUsage(own.request)[r];
        });
      });
  add("heaps cannot be seen here, and a memory limit falls in ",
      "; `snug plan` reads them from the cluster", [&](const ContainerProposal& own) {
        const model::Amount target = own.advice.target[kMemory];
        return own.request == own.limit && own.limit[kCpu] > 0 && target >= 0 &&
               target < own.limit[kMemory];
      });
  return cautions;
}

}  // namespace vpa::cli
