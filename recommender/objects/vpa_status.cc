#include "recommender/objects/vpa_status.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/json_writer.h"

namespace vpa::recommender {
namespace {

using engine::ResourceAdvice;
using model::kResourceNames;

// In the order of VpaStatus::Kind.
constexpr struct {
  std::string_view key;
  kube::Quantity ResourceAdvice::* value;
} kKinds[] = {{"target", &ResourceAdvice::target},
              {"uncappedTarget", &ResourceAdvice::uncapped_target},
              {"lowerBound", &ResourceAdvice::lower},
              {"upperBound", &ResourceAdvice::upper}};

void SetConditions(Conditions& conditions, const StatusFacts& facts, bool provided,
                   absl::Time now) {
  constexpr std::string_view kNoPods = "NoPodsMatched";
  constexpr std::string_view kNoPodsMessage = "No pods match this VPA object";
  constexpr std::string_view kUnsupported = "ConfigUnsupported";
  conditions.Remove("ConfigDeprecated");
  SetFetchingHistory(conditions, facts.fetching_history, now);
  if (!facts.target_problem.empty()) {
    conditions.Set(kUnsupported, true, "", facts.target_problem, now);
  } else if (!facts.annotation_problems.empty()) {
    conditions.Set(kUnsupported, true, "InvalidAnnotation",
                   absl::StrJoin(facts.annotation_problems, ". "), now);
  } else {
    conditions.Remove(kUnsupported);
  }
  if (facts.has_pods) {
    conditions.Remove(kNoPods);
  } else {
    conditions.Set(kNoPods, true, kNoPods, kNoPodsMessage, now);
  }
  if (provided || facts.has_pods) {
    conditions.Set(kRecommendationProvided, provided, "", "", now);
  } else {
    conditions.Set(kRecommendationProvided, false, kNoPods, kNoPodsMessage, now);
  }
}

// In the order of Warning::Kind. Each message is followed by the containers concerned.
constexpr struct {
  std::string_view type;
  std::string_view reason;
  std::string_view message;
} kWarningConditions[] = {
    {"LowConfidence", "ShortHistory", "Less than a day of history for: "},
    {"GrowthCapped", "DailyLimitReached",
     "The memory target has grown as much as it may in a day. Look for a leak, or raise "
     "minAllowed, for: "},
    {"LimitTooLow", "RequestsOnly",
     "A limit starves or kills a container, and this VPA may not move it. Raise it, or remove "
     "controlledValues, for: "}};

void SetWarnings(Conditions& conditions, const engine::Advice& advice, absl::Time now) {
  for (size_t kind = 0; kind < std::size(kWarningConditions); ++kind) {
    const auto& [type, reason, message] = kWarningConditions[kind];
    std::vector<std::string_view> names;
    for (const engine::Warning& warning : advice.warnings) {
      if (warning.kind == kind) names.push_back(warning.container);
    }
    if (!names.empty()) {
      conditions.Set(type, true, reason, absl::StrCat(message, absl::StrJoin(names, ", ")), now);
    } else if (conditions.HasReason(type, reason)) {
      conditions.Remove(type);
    }
  }
}

constexpr std::string_view kHpaCondition = "SizedForHPA";
// In the order of engine::Step, from kHpaWait.
constexpr std::string_view kHpaReasons[] = {"ShortHistory", "Fits",    "NearMaxReplicas",
                                            "CheaperSize",  "Starved", "HPAsUnreadable"};

void SetScaling(Conditions& conditions, const engine::Advice& advice, absl::Time now) {
  if (advice.scaling == engine::Step::kEstimate) return conditions.Remove(kHpaCondition);
  const int reason = static_cast<int>(advice.scaling) - static_cast<int>(engine::Step::kHpaWait);
  if (advice.scaling == engine::Step::kHpaUnknown) {
    return conditions.Set(kHpaCondition, false, kHpaReasons[reason],
                          "HPAs cannot be read, so no request is cut. Grant the recommender list "
                          "and watch on horizontalpodautoscalers",
                          now);
  }
  conditions.Set(
      kHpaCondition, true, kHpaReasons[reason],
      absl::StrCat("Sized together with HPA ", advice.hpa, "; `snug explain` shows the replicas"),
      now);
}

void WriteContainer(JsonWriter& json, const engine::ContainerAdvice& container) {
  json.BeginObject().Key("containerName").String(container.name);
  const bool any = container.resources[model::kCpu] || container.resources[model::kMemory];
  for (const auto& [key, value] : kKinds) {
    if (!any && key != "target") continue;
    json.Key(key).BeginObject();
    for (const model::Resource resource : model::kResources) {
      if (const auto& own = container.resources[resource]) {
        json.Key(kResourceNames[resource]).String((*own.*value).ToString());
      }
    }
    json.EndObject();
  }
  json.EndObject();
}

}  // namespace

VpaStatus VpaStatus::Read(kube::Value status) {
  VpaStatus result;
  const kube::Value recommendation = status.Get("recommendation");
  result.complete = recommendation.present();
  recommendation.Get("containerRecommendations").ForEachElement([&](kube::Value entry) {
    Container& container = result.containers.emplace_back();
    container.name = Interned(entry.Get("containerName").String());
    for (size_t kind = 0; kind < std::size(kKinds); ++kind) {
      entry.Get(kKinds[kind].key).ForEachEntry([&](std::string_view name, kube::Value value) {
        const auto* const known = std::ranges::find(kResourceNames, name);
        if (known == kResourceNames.end()) {
          result.complete = false;
        } else {
          container.values[kind][known - kResourceNames.begin()] = value.ToQuantity().Milli();
        }
      });
    }
  });
  result.containers.shrink_to_fit();
  status.Get("conditions").ForEachElement([&](kube::Value one) { result.conditions.Read(one); });
  if (const kube::Value generation = status.Get("observedGeneration"); generation.present()) {
    result.observed_generation = generation.Int();
  }
  return result;
}

VpaStatus ComposeStatus(const engine::Advice& advice, const StatusFacts& facts,
                        const VpaStatus& stored, absl::Time now) {
  VpaStatus status = {
      .conditions = stored.conditions, .observed_generation = facts.generation, .complete = true};
  SetConditions(status.conditions, facts, !advice.containers.empty(), now);
  SetWarnings(status.conditions, advice, now);
  SetScaling(status.conditions, advice, now);
  status.containers.reserve(advice.containers.size());
  for (const engine::ContainerAdvice& source : advice.containers) {
    const size_t index = status.containers.size();
    const bool known =
        index < stored.containers.size() && stored.containers[index].name == source.name;
    VpaStatus::Container& container = status.containers.emplace_back(
        known ? stored.containers[index].name : Interned(source.name));
    for (const model::Resource resource : model::kResources) {
      for (size_t kind = 0; source.resources[resource] && kind < std::size(kKinds); ++kind) {
        container.values[kind][resource] =
            (*source.resources[resource].*kKinds[kind].value).Milli();
      }
    }
  }
  return status;
}

Change Compare(const VpaStatus& stored, const VpaStatus& wanted, double tolerance) {
  if (stored.complete != wanted.complete || stored.conditions != wanted.conditions ||
      (stored.observed_generation != VpaStatus::kAbsent &&
       stored.observed_generation != wanted.observed_generation) ||
      stored.containers.size() != wanted.containers.size()) {
    return Change::kMore;
  }
  Change change = Change::kNone;
  for (size_t i = 0; i < stored.containers.size(); ++i) {
    const VpaStatus::Container& a = stored.containers[i];
    const VpaStatus::Container& b = wanted.containers[i];
    if (a.name != b.name || a.values[VpaStatus::kTarget] != b.values[VpaStatus::kTarget] ||
        a.values[VpaStatus::kUncappedTarget] != b.values[VpaStatus::kUncappedTarget]) {
      return Change::kMore;
    }
    for (const VpaStatus::Kind kind : {VpaStatus::kLowerBound, VpaStatus::kUpperBound}) {
      for (const model::Resource resource : model::kResources) {
        const int64_t before = a.values[kind][resource];
        const int64_t after = b.values[kind][resource];
        const double drift = std::abs(static_cast<double>(after) - static_cast<double>(before));
        if (after != before && drift >= tolerance * static_cast<double>(before)) {
          change = Change::kBounds;
        }
      }
    }
  }
  return change;
}

engine::Step ScalingOf(const Conditions& conditions) {
  for (size_t i = 0; i < std::size(kHpaReasons); ++i) {
    if (conditions.HasReason(kHpaCondition, kHpaReasons[i])) {
      return static_cast<engine::Step>(static_cast<size_t>(engine::Step::kHpaWait) + i);
    }
  }
  return engine::Step::kEstimate;
}

void SetFetchingHistory(Conditions& conditions, bool fetching, absl::Time now) {
  constexpr std::string_view kType = "FetchingHistory";
  if (!fetching) return conditions.Remove(kType);
  conditions.Set(kType, true, "", "Loading past usage from Prometheus", now);
}

std::string ConditionsPatch(const Conditions& conditions) {
  JsonWriter json;
  conditions.Write(json.BeginObject().Key("status").BeginObject());
  return json.EndObject().EndObject().Take();
}

std::string StatusPatch(const VpaStatus& status, const engine::Advice& advice) {
  JsonWriter json;
  json.BeginArray().BeginObject().Key("op").String("add").Key("path").String("/status");
  json.Key("value").BeginObject().Key("recommendation").BeginObject();
  if (!advice.containers.empty()) {
    json.Key("containerRecommendations").BeginArray();
    for (const auto& container : advice.containers) WriteContainer(json, container);
    json.EndArray();
  }
  json.EndObject();
  status.conditions.Write(json);
  json.Key("observedGeneration").Int(status.observed_generation);
  return json.EndObject().EndObject().EndArray().Take();
}

}  // namespace vpa::recommender
