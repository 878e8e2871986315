#include "verify/promise.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "kube/value.h"

namespace vpa::verify {
namespace {

using kube::Value;
using model::Resource;
using plan::Part;

constexpr int64_t kVersion = 1;

model::Amount Rank(const plan::Resources& resources, Part part, Resource resource) {
  const model::Amount amount = resources[part][resource];
  if (amount > 0) return amount;
  return part == plan::kLimits ? std::numeric_limits<model::Amount>::max() : 0;
}

absl::Status NotAPlan(std::string_view why) {
  return absl::InvalidArgumentError(
      absl::StrCat("it is not a plan (", why, "); save one with `snug plan -o json > plan.json`"));
}

model::PerResource<double> ReadUnits(Value json) {
  return {json.Get("cpu_cores").Double(), json.Get("memory_bytes").Double()};
}

absl::StatusOr<Promise> ReadPromise(Value json, absl::Time time) {
  Promise promise = {.kind = std::string(json.Get("kind").String()),
                     .name = std::string(json.Get("name").String()),
                     .time = time,
                     .replicas = json.Get("replicas").Double(),
                     .replicas_after = json.Get("replicas_after").Double(),
                     .requested = ReadUnits(json.Get("requested")),
                     .saving = ReadUnits(json.Get("saving"))};
  json.Get("risks").ForEachElement(
      [&](Value risk) { promise.had_kills |= absl::StrContainsIgnoreCase(risk.String(), "kill"); });
  json.Get("containers").ForEachElement([&](Value own) {
    promise.containers[std::string(own.Get("name").String())] = {
        plan::ReadResources(own.Get("before")), plan::ReadResources(own.Get("after"))};
  });
  ASSIGN_OR_RETURN(promise.change, plan::ReadChange(json.Get("change")));
  if (promise.kind.empty() || promise.name.empty()) {
    return absl::InvalidArgumentError("it lacks its kind or name");
  }
  std::erase_if(promise.change.containers, [](const auto& own) { return own.before == own.after; });
  if (promise.change.containers.empty()) return absl::InvalidArgumentError("it changes nothing");
  for (const plan::ContainerChange& own : promise.change.containers) {
    promise.containers.try_emplace(own.name, Promise::Sizes{own.before, own.after});
  }
  return promise;
}

}  // namespace

bool Promise::Sizes::Rises(Part part, Resource resource) const {
  return Rank(after, part, resource) > Rank(before, part, resource);
}

bool Promise::Sizes::Falls(Part part, Resource resource) const {
  return Rank(after, part, resource) < Rank(before, part, resource);
}

bool Promise::Sizes::IsAfter(const model::Size& size) const {
  const Part part =
      before[plan::kRequests] != after[plan::kRequests] ? plan::kRequests : plan::kLimits;
  const model::Usage& own = part == plan::kRequests ? size.request : size.limit;
  return std::ranges::all_of(model::kResources, [&](Resource resource) {
    const model::Amount wanted = after[part][resource];
    return wanted == before[part][resource] || own[resource] == std::max<model::Amount>(wanted, 0);
  });
}

const Promise::Sizes* Promise::Find(std::string_view container) const {
  const auto found = containers.find(container);
  return found != containers.end() ? &found->second : nullptr;
}

bool Promise::Rises(Part part, Resource resource) const {
  return std::ranges::any_of(containers,
                             [&](const auto& own) { return own.second.Rises(part, resource); });
}

bool Promise::Falls(Part part, Resource resource) const {
  return std::ranges::any_of(containers,
                             [&](const auto& own) { return own.second.Falls(part, resource); });
}

absl::StatusOr<SavedPlan> ParsePlan(std::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  kube::Document document;
  const absl::StatusOr<Value> json = document.Parse(kube::Encoding::kJson, text);
  if (!json.ok()) return NotAPlan(json.status().message());
  const int64_t version = json->Get("version").Int();
  const Value workloads = json->Get("workloads");
  if (version > kVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has version ", version, ", and this snug reads plans of version ",
                     kVersion, "; verify it with the snug that made it, or a later one"));
  }
  const std::optional<absl::Time> time = json->Get("time").Time();
  const Value prices = json->Get("prices");
  if (!json->status().ok()) return NotAPlan(json->status().message());
  if (version < 1 || !time || !prices.present() || !workloads.present()) {
    return NotAPlan(R"(it needs "version", "time", "prices" and "workloads")");
  }
  SavedPlan saved = {*time,
                     {prices.Get("core_hour").Double(), prices.Get("gib_hour").Double(),
                      std::string(prices.Get("currency").String())}};
  absl::Status status = json->status();
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  int index = -1;
  workloads.ForEachElement([&](Value workload) {
    ++index;
    if (!status.ok() || !workload.Get("change").present()) return;
    absl::StatusOr<Promise> promise = ReadPromise(workload, *time);
    status = WithContext(absl::StrCat("workloads[", index, "]"), promise.status());
    if (!promise.ok()) return;
    const plan::Change& change = promise->change;
    if (seen.emplace(change.ns, change.kind, change.name).second) {
      saved.promises.push_back(*std::move(promise));
    }
  });
  status.Update(json->status());
  if (!status.ok()) return NotAPlan(status.message());
  return saved;
}

}  // namespace vpa::verify
