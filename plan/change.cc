#include "plan/change.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::plan {
namespace {

using model::kResourceNames;
using model::kResources;
using model::Resource;

bool IsBuiltIn(const Change& change) {
  return change.api_version == "v1" || change.api_version == "apps/v1" ||
         change.api_version == "batch/v1";
}

std::string_view ListOf(const ContainerChange& container) {
  return container.init ? "initContainers" : "containers";
}

// Null stands for what is removed.
Json Difference(const ContainerChange& container) {
  Json json = Json::object();
  for (const Part part : kParts) {
    for (const Resource resource : kResources) {
      const model::Amount after = container.after[part][resource];
      if (after == container.before[part][resource]) continue;
      json[kPartNames[part]][kResourceNames[resource]] =
          after >= 0 ? Json(Spell(resource, after)) : Json();
    }
  }
  return json;
}

Json MergePatch(const Change& change) {
  Json patch = Json::object();
  Json* pod = &patch;
  for (const std::string_view key : change.PodSpecPath()) pod = &(*pod)[key];
  for (const ContainerChange& container : change.containers) {
    (*pod)[ListOf(container)].push_back(
        {{"name", container.name}, {"resources", Difference(container)}});
  }
  return patch;
}

Json JsonPatch(const Change& change) {
  Json patch = Json::array();
  for (const ContainerChange& container : change.containers) {
    const std::string own = absl::StrCat("/", absl::StrJoin(change.PodSpecPath(), "/"), "/",
                                         ListOf(container), "/", container.index);
    const auto add = [&](std::string_view op, std::string_view path, const Json& value) {
      Json& step = patch.emplace_back(Json{{"op", op}, {"path", absl::StrCat(own, path)}});
      if (!value.is_null()) step["value"] = value;
    };
    add("test", "/name", container.name);
    if (!container.has_resources) add("add", "/resources", Json::object());
    const Json difference = Difference(container);
    for (const Part part : kParts) {
      if (!difference.contains(kPartNames[part])) continue;
      const std::string map = absl::StrCat("/resources/", kPartNames[part]);
      if (!container.has_part[part]) add("add", map, Json::object());
      for (const auto& [name, value] : difference[kPartNames[part]].items()) {
        add(value.is_null() ? "remove" : "add", absl::StrCat(map, "/", name), value);
      }
    }
  }
  return patch;
}

}  // namespace

std::span<const std::string_view> Change::PodSpecPath() const {
  static constexpr std::string_view kPath[] = {"spec", "jobTemplate", "spec", "template", "spec"};
  return std::span(kPath).subspan(kind == "CronJob" ? 0 : 2);
}

Change Change::Reversed() const {
  Change reversed = *this;
  for (ContainerChange& container : reversed.containers) {
    std::swap(container.before, container.after);
    container.has_resources = true;
    for (const Part part : kParts)
      container.has_part[part] |= container.before[part] != model::kNoReading;
  }
  return reversed;
}

std::string Spell(Resource resource, model::Amount amount) {
  // A size that was given in decimal units has no short binary spelling.
  if (resource == model::kMemory && amount % (1 << 20) != 0 && amount % 1000 == 0) {
    return kube::Quantity::FromUnits(amount).ToString();
  }
  return QuantityOf(resource, amount).ToString();
}

Json ToJson(const Resources& resources) {
  Json json = Json::object();
  for (const Part part : kParts) {
    for (const Resource resource : kResources) {
      const model::Amount amount = resources[part][resource];
      if (amount >= 0) json[kPartNames[part]][kResourceNames[resource]] = Spell(resource, amount);
    }
  }
  return json;
}

Resources ReadResources(kube::Value json) {
  return {ReadAmounts(json.Get(kPartNames[kRequests])), ReadAmounts(json.Get(kPartNames[kLimits]))};
}

model::Usage ReadAmounts(kube::Value list) {
  model::Usage amounts = model::kNoReading;
  for (const Resource resource : kResources) {
    const kube::Value value = list.Get(kResourceNames[resource]);
    if (!value.present()) continue;
    amounts[resource] =
        std::clamp<model::Amount>(AmountOf(resource, value.ToQuantity()), 0, model::kMaxAmount);
  }
  return amounts;
}

Json PatchOf(const Change& change) {
  return IsBuiltIn(change) ? MergePatch(change) : JsonPatch(change);
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-./=").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain)) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(Printable(text), {{"'", R"('\'')"}}), "'");
}

std::string KubectlCommand(const Change& change) {
  std::string kind = absl::AsciiStrToLower(change.kind);
  if (!IsBuiltIn(change))
    absl::StrAppend(&kind, ".", change.api_version.substr(0, change.api_version.find('/')));
  return absl::StrCat("kubectl patch ", ShellWord(absl::StrCat(kind, "/", change.name)), " ",
                      ShellWord("--namespace=" + change.ns),
                      IsBuiltIn(change) ? "" : " --type=json", " -p ",
                      ShellWord(ToText(PatchOf(change))));
}

Json ToJson(const Change& change) {
  Json containers = Json::array();
  for (const ContainerChange& own : change.containers) {
    containers.push_back({{"name", own.name},
                          {"init", own.init},
                          {"index", own.index},
                          {"before", ToJson(own.before)},
                          {"after", ToJson(own.after)}});
  }
  return {{"namespace", change.ns},
          {"api_version", change.api_version},
          {"kind", change.kind},
          {"name", change.name},
          {"containers", containers}};
}

absl::StatusOr<Change> ReadChange(kube::Value json) {
  const auto text = [](kube::Value object, std::string_view key) {
    return std::string(object.Get(key).String());
  };
  Change change = {text(json, "namespace"), text(json, "api_version"), text(json, "kind"),
                   text(json, "name")};
  json.Get("containers").ForEachElement([&](kube::Value own) {
    ContainerChange container = {
        text(own, "name"), own.Get("init").Bool(),
        static_cast<int32_t>(std::clamp<int64_t>(own.Get("index").Int(), 0, INT32_MAX)),
        ReadResources(own.Get("before")), ReadResources(own.Get("after"))};
    for (const Part part : kParts)
      container.has_part[part] = container.before[part] != model::kNoReading;
    container.has_resources = container.before != kNoResources;
    change.containers.push_back(std::move(container));
  });
  RETURN_IF_ERROR(json.status());
  if (change.ns.empty() || change.kind.empty() || change.name.empty()) {
    return absl::InvalidArgumentError("a change lacks its namespace, kind or name");
  }
  return change;
}

}  // namespace vpa::plan
