#include "cli/engine_flags.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "cli/command.h"
#include "kube/quantity.h"

namespace vpa::cli {
namespace {

using model::kResourceNames;
using model::Resource;
using policy::NameFor;
using Percentiles = policy::ClassicOptions::Resource;

// Flags that exist once for each resource have %s in their names.
constexpr std::string_view kConfidenceFlag = "confidence-interval-%s";
constexpr std::string_view kHalfLifeFlag = "%s-histogram-decay-half-life";
constexpr std::string_view kMaxAllowedFlag = "container-recommendation-max-allowed-%s";

void AddHistoryFlags(FlagSet& flags, model::Options& model) {
  flags.Group("History");
  for (const Resource resource : model::kResources) {
    flags.Add(NameFor(resource, kHalfLifeFlag), &model.half_life[resource],
              NameFor(resource, "The age at which a %s sample counts half."));
  }
  model::MemoryRules& memory = model.memory;
  flags.Add("memory-aggregation-interval", &memory.window,
            "Each container contributes one memory peak per window of this length.");
  flags.Add("memory-aggregation-interval-count", &memory.window_count,
            "History that no VPA uses expires after this many windows without a sample.");
  flags.Add("oom-bump-up-ratio", &memory.oom_bump_ratio,
            "An OOM kill counts as a peak this many times the memory that proved too little.");
  flags.Add("oom-min-bump-up-bytes", &memory.oom_min_bump_bytes,
            "The least that an OOM kill adds to that memory.");
}

void AddPolicyFlags(FlagSet& flags, policy::Options& policy) {
  flags.Group("Recommendations");
  flags.Add({.name = "policy",
             .type = "NAME",
             .help = "classic (upstream's) or adaptive, for VPAs with no snug/policy annotation.",
             .default_text = std::string(NameOf(policy.kind)),
             .set = ParseInto(&policy.kind, policy::ParsePolicy),
             .choices = {policy::kPolicyNames.begin(), policy::kPolicyNames.end()}});
  flags.Add({.name = "risk",
             .type = "LEVEL",
             .help = "low, balanced or high: how much overrun the adaptive policy accepts for "
                     "savings, for VPAs with no snug/risk annotation.",
             .default_text = std::string(NameOf(policy.risk)),
             .set = ParseInto(&policy.risk, policy::ParseRisk),
             .choices = {policy::kRiskNames.begin(), policy::kRiskNames.end()}});
  flags.Add(std::string(policy::kMarginName), &policy.classic.margin,
            "Headroom added to the percentiles.");
  for (const Resource resource : model::kResources) {
    Percentiles& own = policy.classic.resources[resource];
    for (const auto& [name, value, of] : policy::kPercentileNames) {
      flags.Add(NameFor(resource, name), &(own.*value),
                absl::StrFormat("The usage percentile, 0 to 1, behind the %s %s.",
                                kResourceNames[resource], of));
    }
    flags.Add(
        NameFor(resource, kConfidenceFlag), &own.confidence_interval,
        NameFor(resource, "With this much history the %s upper bound is twice its percentile."));
  }
}

void AddGuardFlags(FlagSet& flags, engine::Options& options) {
  flags.Add("pod-recommendation-min-cpu-millicores", &options.pod_min_millicores,
            "The least CPU for a pod, split evenly among its containers.");
  flags.Add("pod-recommendation-min-memory-mb", &options.pod_min_memory_mib,
            "The least memory for a pod, in MiB, split likewise.");
  for (const Resource resource : model::kResources) {
    flags.Add(
        {.name = NameFor(resource, kMaxAllowedFlag),
         .type = "QUANTITY",
         .help = NameFor(resource, "The most %s for a container whose VPA sets no maxAllowed."),
         .set = ParseInto(&options.max_allowed[resource], kube::Quantity::Parse)});
  }
  flags.Add("round-cpu-millicores", &options.round_to[model::kCpu],
            "Round CPU up to a multiple of this.");
  flags.Add("round-memory-bytes", &options.round_to[model::kMemory],
            "Round memory up to a multiple of this.");
  flags.Add("humanize-memory", &options.humanize_memory,
            "Round memory to two decimals of Ki, Mi, Gi or Ti. Prefer --round-memory-bytes.");
  flags.Add("cpu-integer-post-processor-enabled", &options.allow_whole_cores,
            "Round CPU up to whole cores where a VPA has the annotation "
            "vpa-post-processor.kubernetes.io/<container>_integerCPU: \"true\".");
}

absl::Status ValidateResource(Resource resource, const engine::Options& options) {
  const Percentiles& own = options.policy.classic.resources[resource];
  for (const auto& [name, member, of] : policy::kPercentileNames) {
    const double value = own.*member;
    RETURN_IF_ERROR(Require(value >= 0 && value <= 1, NameFor(resource, name), value,
                            absl::StrFormat("must be a fraction from 0 to 1, such as %g",
                                            value > 1 && value <= 100 ? value / 100 : 0.9)));
  }
  RETURN_IF_ERROR(RequirePositive(NameFor(resource, kConfidenceFlag), own.confidence_interval));
  RETURN_IF_ERROR(RequirePositive(NameFor(resource, kHalfLifeFlag),
                                  absl::FromChrono(options.model.half_life[resource])));
  const kube::Quantity max = options.max_allowed[resource].value_or(kube::Quantity());
  RETURN_IF_ERROR(Require(max >= kube::Quantity(), NameFor(resource, kMaxAllowedFlag),
                          max.ToString(), "must be positive, or 0 for no limit"));
  const int64_t step = options.round_to[resource];
  return Require(step >= 0 && step <= model::kMaxAmount,
                 resource == model::kCpu ? "round-cpu-millicores" : "round-memory-bytes", step,
                 "must be from 1, for no rounding, to 1e14");
}

}  // namespace

void AddEngineFlags(FlagSet& flags, engine::Options& options) {
  AddPolicyFlags(flags, options.policy);
  AddGuardFlags(flags, options);
  AddHistoryFlags(flags, options.model);
}

absl::Status ValidateEngineFlags(const engine::Options& options) {
  for (const Resource resource : model::kResources) {
    RETURN_IF_ERROR(ValidateResource(resource, options));
  }
  const model::MemoryRules& memory = options.model.memory;
  RETURN_IF_ERROR(RequirePositive("memory-aggregation-interval", absl::FromChrono(memory.window)));
  RETURN_IF_ERROR(Require(memory.window_count >= 1, "memory-aggregation-interval-count",
                          memory.window_count, "must be at least 1"));
  RETURN_IF_ERROR(Require(std::isfinite(memory.oom_bump_ratio) && memory.oom_bump_ratio >= 1,
                          "oom-bump-up-ratio", memory.oom_bump_ratio,
                          "must be at least 1; 1.2 adds 20%"));
  RETURN_IF_ERROR(RequireAmount("oom-min-bump-up-bytes", memory.oom_min_bump_bytes));
  RETURN_IF_ERROR(RequireAmount(policy::kMarginName, options.policy.classic.margin));
  RETURN_IF_ERROR(
      RequireAmount("pod-recommendation-min-cpu-millicores", options.pod_min_millicores));
  return RequireAmount("pod-recommendation-min-memory-mb", options.pod_min_memory_mib);
}

absl::Status RefuseOtherPolicysFlags(const FlagSet& flags, const engine::Options& options) {
  const bool uses_risk = policy::Get(options.policy.kind).traits().uses_risk;
  for (const FlagSet::Flag& flag : flags.flags()) {
    const bool unused =
        uses_risk ? flag.name.ends_with("-percentile") || flag.name.ends_with("-margin-fraction")
                  : flag.name == "risk";
    if (!flag.given || !unused) continue;
    return absl::InvalidArgumentError("--" + flag.name + " has no effect with --policy=" +
                                      std::string(NameOf(options.policy.kind)) +
                                      "; change that, or remove it");
  }
  return absl::OkStatus();
}

}  // namespace vpa::cli
