#include "standalone/state_file.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "api/digest.h"
#include "api/input.h"
#include "base/json_writer.h"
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

void WriteLimits(const model::Usage& limits, JsonWriter& json) {
  json.BeginObject();
  for (const Resource resource : kResources)
    json.Key(api::kAmountFields[resource]).Int(limits[resource]);
  json.EndObject();
}

model::Usage ReadLimits(Value limits) {
  return {limits.Get(api::kAmountFields[model::kCpu]).Int(),
          limits.Get(api::kAmountFields[model::kMemory]).Int()};
}

void WriteTuning(const api::Tuning& tuning, JsonWriter& json) {
  json.BeginObject();
  if (tuning.policy) json.Key("policy").String(policy::NameOf(*tuning.policy));
  if (tuning.risk) json.Key("risk").String(policy::NameOf(*tuning.risk));
  if (tuning.in_place) json.Key("in_place").Bool(*tuning.in_place);
  for (const Resource resource : kResources) {
    if (const auto& own = tuning.percentile[resource])
      json.Key(kPercentileKeys[resource]).Double(*own);
  }
  if (tuning.margin) json.Key("margin").Double(*tuning.margin);
  json.Key("container_policies").BeginArray();
  for (const api::Tuning::Container& container : tuning.containers) {
    json.BeginObject().Key("container").String(container.name).Key("off").Bool(container.off);
    WriteLimits(container.min_allowed, json.Key("min_allowed"));
    WriteLimits(container.max_allowed, json.Key("max_allowed"));
    json.EndObject();
  }
  json.EndArray().EndObject();
}

absl::StatusOr<api::Tuning> ReadTuning(Value settings) {
  api::Tuning tuning;
  if (const Value name = settings.Get("policy"); name.present()) {
    ASSIGN_OR_RETURN(tuning.policy, policy::ParsePolicy(name.String()));
  }
  if (const Value name = settings.Get("risk"); name.present()) {
    ASSIGN_OR_RETURN(tuning.risk, policy::ParseRisk(name.String()));
  }
  if (const Value own = settings.Get("in_place"); own.present()) tuning.in_place = own.Bool();
  for (const Resource resource : kResources) {
    const Value own = settings.Get(kPercentileKeys[resource]);
    if (own.present()) tuning.percentile[resource] = own.Double();
  }
  if (const Value own = settings.Get("margin"); own.present()) tuning.margin = own.Double();
  settings.Get("container_policies").ForEachElement([&](Value own) {
    tuning.containers.push_back({std::string(own.Get("container").String()), own.Get("off").Bool(),
                                 ReadLimits(own.Get("min_allowed")),
                                 ReadLimits(own.Get("max_allowed"))});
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

absl::Status ReadPods(Value list, std::vector<Declaration::Pod>& pods) {
  absl::Status status;
  absl::flat_hash_set<std::string_view> names;
  list.ForEachElement([&](Value entry) {
    const std::string_view name = entry.Get("name").String();
    status.Update(CheckListed("pod", name, api::kMaxPodsPerWorkload, names));
    Declaration::Pod& pod = pods.emplace_back(std::string(name));
    absl::flat_hash_set<std::string_view> containers;
    entry.Get("containers").ForEachElement([&](Value container) {
      status.Update(CheckListed("container", container.String(), api::kMaxContainers, containers));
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

std::string EncodeWorkload(const Declaration& declaration, const model::Workload& workload,
                           absl::Time now) {
  JsonWriter json;
  json.BeginObject().Key("format").String(kFormat);
  json.Key("namespace").String(declaration.name.ns).Key("name").String(declaration.name.name);
  WriteTuning(declaration.tuning, json.Key("settings"));
  json.Key("pods").BeginArray();
  for (const Declaration::Pod& pod : declaration.pods) {
    json.BeginObject().Key("name").String(pod.name).Key("containers").BeginArray();
    for (const std::string& container : pod.containers) json.String(container);
    json.EndArray().EndObject();
  }
  json.EndArray().Key("histories").BeginArray();
  for (const auto& history : workload.histories()) {
    const checkpoint::Encoded encoded = checkpoint::Encode(*history, now);
    json.BeginObject().Key("container").String(history->name());
    json.Key("status").Raw(encoded.status).Key("state").String(encoded.state).EndObject();
  }
  return json.EndArray().EndObject().Take() + "\n";
}

absl::StatusOr<StoredWorkload> DecodeWorkload(std::string_view text) {
  kube::Document document;
  ASSIGN_OR_RETURN(const Value root, document.Parse(kube::Encoding::kJson, text));
  if (const std::string_view format = root.Get("format").String(); format != kFormat) {
    return absl::InvalidArgumentError(
        absl::StrCat("its format is ", Quoted(format), ", and this version reads ", kFormat));
  }
  StoredWorkload stored;
  auto& [name, tuning, pods] = stored.declaration;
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
  for (const Declaration::Pod& pod : pods) {
    for (const std::string& container : pod.containers) {
      if (containers.contains(container)) continue;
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
