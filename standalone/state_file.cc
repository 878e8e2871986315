#include "standalone/state_file.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "api/digest.h"
#include "api/input.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "checkpoint/format.h"
#include "kube/value.h"

namespace vpa::standalone {
namespace {

using kube::Value;
using model::kResources;
using model::Resource;

constexpr std::string_view kFormat = "snug/workload.v1";
constexpr model::PerResource<std::string_view> kPercentileKeys = {"cpu_percentile",
                                                                  "memory_percentile"};

Json LimitsJson(const model::Usage& limits) {
  return {{api::kAmountFields[model::kCpu], limits[model::kCpu]},
          {api::kAmountFields[model::kMemory], limits[model::kMemory]}};
}

model::Usage ReadLimits(Value limits) {
  return {limits.Get(api::kAmountFields[model::kCpu]).Int(),
          limits.Get(api::kAmountFields[model::kMemory]).Int()};
}

Json TuningJson(const api::Tuning& tuning) {
  Json json;
  if (tuning.policy) json["policy"] = NameOf(*tuning.policy);
  if (tuning.risk) json["risk"] = NameOf(*tuning.risk);
  if (tuning.in_place) json["in_place"] = *tuning.in_place;
  for (const Resource resource : kResources) {
    if (const auto& own = tuning.percentile[resource]) json[kPercentileKeys[resource]] = *own;
  }
  if (tuning.margin) json["margin"] = *tuning.margin;
  if (!tuning.sidecars.empty()) json["native_sidecars"] = tuning.sidecars;
  Json& policies = json["container_policies"] = Json::array();
  for (const auto& [name, off, min, max, ratio, bump, window] : tuning.containers) {
    Json own = {{"container", name},
                {"off", off},
                {"min_allowed", LimitsJson(min)},
                {"max_allowed", LimitsJson(max)}};
    if (ratio) own["oom_bump_up_ratio"] = *ratio;
    if (bump) own["oom_min_bump_up_bytes"] = *bump;
    if (window) own["memory_aggregation_interval_seconds"] = *window;
    policies.push_back(std::move(own));
  }
  return json;
}

template <typename T>
std::optional<T> IfPresent(Value value, T (Value::*read)() const) {
  return value.present() ? std::optional((value.*read)()) : std::nullopt;
}

absl::StatusOr<api::Tuning> ReadTuning(Value settings) {
  api::Tuning tuning;
  if (const Value name = settings.Get("policy"); name.present()) {
    ASSIGN_OR_RETURN(tuning.policy, policy::ParsePolicy(name.String()));
  }
  if (const Value name = settings.Get("risk"); name.present()) {
    ASSIGN_OR_RETURN(tuning.risk, policy::ParseRisk(name.String()));
  }
  tuning.in_place = IfPresent(settings.Get("in_place"), &Value::Bool);
  for (const Resource resource : kResources) {
    tuning.percentile[resource] =
        IfPresent(settings.Get(kPercentileKeys[resource]), &Value::Double);
  }
  tuning.margin = IfPresent(settings.Get("margin"), &Value::Double);
  settings.Get("native_sidecars").ForEachElement([&](Value name) {
    tuning.sidecars.emplace_back(name.String());
  });
  settings.Get("container_policies").ForEachElement([&](Value own) {
    tuning.containers.push_back(
        {std::string(own.Get("container").String()), own.Get("off").Bool(),
         ReadLimits(own.Get("min_allowed")), ReadLimits(own.Get("max_allowed")),
         IfPresent(own.Get("oom_bump_up_ratio"), &Value::Double),
         IfPresent(own.Get("oom_min_bump_up_bytes"), &Value::Int),
         IfPresent(own.Get("memory_aggregation_interval_seconds"), &Value::Int)});
  });
  RETURN_IF_ERROR(Check(tuning));
  return tuning;
}

// Checks one name of a list whose others are in `seen`.
absl::Status CheckListed(std::string_view field, std::string_view name, size_t limit,
                         absl::flat_hash_set<std::string_view>& seen) {
  RETURN_IF_ERROR(api::CheckName(field, name));
  if (seen.insert(name).second && seen.size() <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " ", Quoted(name), " is repeated, or is one too many"));
}

absl::Status ReadPods(Value list, std::vector<StoredWorkload::Pod>& pods) {
  absl::Status status;
  absl::flat_hash_set<std::string_view> names;
  list.ForEachElement([&](Value entry) {
    const std::string_view name = entry.Get("name").String();
    status.Update(CheckListed("pod", name, api::kMaxPodsPerWorkload, names));
    StoredWorkload::Pod& pod = pods.emplace_back(std::string(name));
    absl::flat_hash_set<std::string_view> containers;
    entry.Get("containers").ForEachElement([&](Value container) {
      // Release 0.1.0 let a pod have that many sidecars besides.
      status.Update(
          CheckListed("container", container.String(), 2 * api::kMaxContainers, containers));
      pod.containers.emplace_back(container.String());
    });
  });
  return status;
}

absl::Status ReadHistory(Value entry, absl::flat_hash_set<std::string_view>& seen,
                         StoredWorkload& stored) {
  const std::string_view name = entry.Get("container").String();
  RETURN_IF_ERROR(CheckListed("container", name, api::kMaxContainers, seen));
  ASSIGN_OR_RETURN(checkpoint::Decoded decoded,
                   checkpoint::Decode(entry.Get("status"), entry.Get("state").String()));
  // Nobody else writes these files, so this is damage, and the next save would bury it.
  RETURN_IF_ERROR(decoded.state_problem);
  stored.histories.emplace_back(name, std::move(decoded.snapshot));
  return absl::OkStatus();
}

std::string Hint(std::string_view name) {
  std::string hint = absl::AsciiStrToLower(name.substr(0, 40));
  std::ranges::replace_if(hint, [](char c) { return !absl::ascii_isalnum(c) && c != '-'; }, '_');
  return hint;
}

}  // namespace

std::string EncodeWorkload(const api::Name& name, const api::Tuning& tuning,
                           const engine::Workload& workload, absl::Time now,
                           const ForgottenPods& forgotten) {
  Json json = {{"format", kFormat},     {"namespace", name.ns},
               {"name", name.name},     {"settings", TuningJson(tuning)},
               {"pods", Json::array()}, {"histories", Json::array()}};
  for (const auto& [pod, last] : forgotten) {
    json["forgotten"].push_back(
        {{"pod", pod},
         {"until", absl::ToUnixSeconds(absl::Ceil(last - absl::UnixEpoch(), absl::Seconds(1)) +
                                       absl::UnixEpoch())}});
  }
  workload.ForEachSampledPod([&](const engine::Pod& pod) {
    json["pods"].push_back({{"name", pod.name()}, {"containers", pod.containers->names}});
  });
  for (const auto& history : workload.histories()) {
    const auto [status, state] = checkpoint::Encode(*history, now, {}, api::kMaxPodsPerWorkload);
    json["histories"].push_back(
        {{"container", history->name()}, {"status", Json::parse(status)}, {"state", state}});
  }
  return ToText(json) + "\n";
}

absl::Status Restore(StoredWorkload stored, engine::Workload& workload, absl::Time now) {
  // The pods' windows go on, so that what is sent again after a crash counts once.
  for (const auto& [pod, containers] : stored.pods) {
    for (const std::string& container : containers) workload.Observe(pod, container);
  }
  for (auto& [container, snapshot] : stored.histories) {
    RETURN_IF_ERROR(workload.Restore(container, std::move(snapshot), now));
  }
  return absl::OkStatus();
}

absl::StatusOr<StoredWorkload> DecodeWorkload(std::string_view text) {
  kube::Document document;
  ASSIGN_OR_RETURN(const Value root, document.Parse(kube::Encoding::kJson, text));
  if (const std::string_view format = root.Get("format").String(); format != kFormat) {
    return absl::InvalidArgumentError(
        absl::StrCat("its format is ", Quoted(format), ", and this version reads ", kFormat));
  }
  StoredWorkload stored;
  auto& [name, tuning, pods, histories, forgotten] = stored;
  root.Get("forgotten").ForEachElement([&](Value entry) {
    stored.forgotten[entry.Get("pod").Int()] = absl::FromUnixSeconds(entry.Get("until").Int());
  });
  name = {std::string(root.Get("namespace").String()), std::string(root.Get("name").String())};
  RETURN_IF_ERROR(api::CheckName("namespace", name.ns));
  RETURN_IF_ERROR(api::CheckName("name", name.name));
  ASSIGN_OR_RETURN(tuning, ReadTuning(root.Get("settings")));
  absl::Status status = ReadPods(root.Get("pods"), pods);
  absl::flat_hash_set<std::string_view> containers;
  root.Get("histories").ForEachElement([&](Value entry) {
    if (status.ok()) status = ReadHistory(entry, containers, stored);
  });
  RETURN_IF_ERROR(root.status());
  RETURN_IF_ERROR(status);
  for (const StoredWorkload::Pod& pod : pods) {
    for (const std::string& container : pod.containers) {
      if (containers.contains(container) || std::ranges::count(tuning.sidecars, container) > 0)
        continue;
      return absl::InvalidArgumentError(absl::StrCat(Quoted(container), " has no history"));
    }
  }
  return stored;
}

std::string FileName(const api::Name& name, int attempt) {
  const std::string digest = api::Digest(absl::StrCat(name.ns, "\n", name.name, "\n", attempt));
  return absl::StrCat(Hint(name.ns), ".", Hint(name.name), ".", digest.substr(0, 16), ".json");
}

}  // namespace vpa::standalone
