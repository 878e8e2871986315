#include "recommender/objects/vpa_object.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/status.h"
#include "kube/object_meta.h"
#include "policy/annotations.h"

namespace vpa::recommender {
namespace {

using model::kResourceNames;

policy::Limits ReadLimits(kube::Value limits) {
  policy::Limits result;
  for (const model::Resource resource : model::kResources) {
    const kube::Value limit = limits.Get(kResourceNames[resource]);
    if (limit.present()) result[resource] = limit.ToQuantity();
  }
  return result;
}

policy::ContainerPolicy ReadContainerPolicy(kube::Value value) {
  policy::ContainerPolicy policy = {.container = std::string(value.Get("containerName").String()),
                                    .off = value.Get("mode").String() == "Off",
                                    .min_allowed = ReadLimits(value.Get("minAllowed")),
                                    .max_allowed = ReadLimits(value.Get("maxAllowed"))};
  if (const kube::Value controlled = value.Get("controlledResources"); controlled.present()) {
    policy.controlled = {false, false};
    controlled.ForEachElement([&](kube::Value name) {
      for (const model::Resource resource : model::kResources) {
        if (name.String() == kResourceNames[resource]) policy.controlled[resource] = true;
      }
    });
  }
  return policy;
}

// Returns whether the container policy sets any rule.
bool ReadRules(kube::Value policy, model::MemoryRules& rules) {
  bool any = false;
  const auto thousandths = [&](kube::Value quantity) {
    any = true;
    return static_cast<double>(quantity.ToQuantity().Milli()) / 1000.0;
  };
  policy.ForEachField([&](const kube::Field& field) {
    if (field.Is("oomBumpUpRatio")) rules.oom_bump_ratio = thousandths(field);
    if (field.Is("oomMinBumpUp")) rules.oom_min_bump_bytes = thousandths(field);
    if (field.Is("memoryAggregationIntervalSeconds") && field.Int() > 0) {
      rules.window =
          absl::ToChronoNanoseconds(std::min(absl::Seconds(field.Int()), kLongestDuration));
      any = true;
    }
    if (field.Is("memoryAggregationIntervalCount") && field.Int() > 0) {
      rules.window_count = field.Int();
      any = true;
    }
  });
  return any;
}

}  // namespace

bool IsServedBy(kube::Value vpa, std::string_view recommender) {
  bool any = false;
  bool named = false;
  vpa.Get("spec").Get("recommenders").ForEachElement([&](kube::Value entry) {
    any = true;
    named = named || entry.Get("name").String() == recommender;
  });
  return any ? named : recommender == "default";
}

absl::StatusOr<VpaSpec> ReadVpaSpec(kube::Value vpa, const model::MemoryRules& defaults) {
  const kube::Value spec = vpa.Get("spec");
  const kube::Value target = spec.Get("targetRef");
  VpaSpec result = {.target = {std::string(target.Get("apiVersion").String()),
                               std::string(target.Get("kind").String()),
                               std::string(target.Get("name").String())}};
  const auto* const mode =
      std::ranges::find(kUpdateModes, spec.Get("updatePolicy").Get("updateMode").String());
  if (mode != kUpdateModes.end()) result.update_mode = mode - kUpdateModes.begin();
  result.settings.in_place = kUpdateModes[result.update_mode].starts_with("InPlace");

  bool overridden = false;
  spec.Get("resourcePolicy").Get("containerPolicies").ForEachElement([&](kube::Value policy) {
    const std::string& name =
        result.settings.containers.emplace_back(ReadContainerPolicy(policy)).container;
    // Every policy gets an entry, since one that names a container hides "*" from it.
    overridden |= ReadRules(policy, result.overrides.emplace_back(name, defaults).rules);
  });
  if (!overridden) result.overrides.clear();

  kube::ObjectMeta::Of(vpa).ForEachAnnotation([&](std::string_view key, std::string_view value) {
    policy::ReadAnnotation(key, value, result.settings);
    if (value == "true" && absl::ConsumePrefix(&key, "vpa-post-processor.kubernetes.io/") &&
        absl::ConsumeSuffix(&key, "_integerCPU")) {
      result.settings.whole_cores.emplace_back(key);
    }
  });
  RETURN_IF_ERROR(vpa.status());
  return result;
}

}  // namespace vpa::recommender
