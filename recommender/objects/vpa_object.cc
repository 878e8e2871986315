#include "recommender/objects/vpa_object.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "kube/object_meta.h"
#include "policy/settings.h"

namespace vpa::recommender {
namespace {

using model::kResourceNames;

engine::Limits ReadLimits(kube::Value limits) {
  engine::Limits result;
  for (const model::Resource resource : model::kResources) {
    const kube::Value limit = limits.Get(kResourceNames[resource]);
    if (limit.present()) result[resource] = limit.ToQuantity();
  }
  return result;
}

engine::ContainerPolicy ReadContainerPolicy(kube::Value value) {
  engine::ContainerPolicy policy = {
      .container = std::string(value.Get("containerName").String()),
      .off = value.Get("mode").String() == "Off",
      .min_allowed = ReadLimits(value.Get("minAllowed")),
      .max_allowed = ReadLimits(value.Get("maxAllowed")),
      .limits_follow = value.Get("controlledValues").String() != "RequestsOnly"};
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

VpaObject ReadVpa(kube::Value vpa) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(vpa);
  const kube::Value target = vpa.Get("spec").Get("targetRef");
  return {.uid = Interned(meta.Uid()),
          .generation = meta.Generation(),
          .created = ToInstant(meta.Created().value_or(absl::InfinitePast())),
          .target = {target.Get("apiVersion").String(), target.Get("kind").String(),
                     target.Get("name").String()},
          .status = VpaStatus::Read(vpa.Get("status"))};
}

engine::Settings ReadSettings(kube::Value vpa, const model::MemoryRules& defaults) {
  const kube::Value spec = vpa.Get("spec");
  engine::Settings settings;
  const auto& modes = engine::kUpdateModeNames;
  const auto* const mode =
      std::ranges::find(modes, spec.Get("updatePolicy").Get("updateMode").String());
  if (mode != modes.end())
    settings.update_mode = static_cast<engine::UpdateMode>(mode - modes.begin());

  bool overridden = false;
  spec.Get("resourcePolicy").Get("containerPolicies").ForEachElement([&](kube::Value policy) {
    const std::string& name =
        settings.containers.emplace_back(ReadContainerPolicy(policy)).container;
    // Every policy gets an entry, since one that names a container hides "*" from it.
    overridden |= ReadRules(policy, settings.memory_rules.emplace_back(name, defaults).rules);
  });
  if (!overridden) settings.memory_rules = decltype(settings.memory_rules)();

  kube::ObjectMeta::Of(vpa).ForEachAnnotation([&](std::string_view key, std::string_view value) {
    policy::ReadAnnotation(key, value, settings.policy);
    if (value == "true" && absl::ConsumePrefix(&key, "vpa-post-processor.kubernetes.io/") &&
        absl::ConsumeSuffix(&key, "_integerCPU")) {
      settings.whole_cores.emplace_back(key);
    }
  });
  return settings;
}

}  // namespace vpa::recommender
