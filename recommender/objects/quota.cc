#include "recommender/objects/quota.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "kube/object_meta.h"

namespace vpa::recommender {
namespace {

using kube::Field;
using kube::Value;

// "cpu" is another name for "requests.cpu", and a quota may have both.
template <typename Take>
void ReadAmounts(const Field& list, Quota::Amounts& amounts, Take take) {
  list.ForEachEntry([&](std::string_view name, Value value) {
    const Quota::Of of = absl::ConsumePrefix(&name, "limits.") ? Quota::kLimits : Quota::kRequests;
    absl::ConsumePrefix(&name, "requests.");
    for (const model::Resource resource : model::kResources) {
      if (name != model::kResourceNames[resource]) continue;
      const model::Amount amount = model::AmountOf(resource, value.ToQuantity());
      take(amounts[of][resource], std::clamp<model::Amount>(amount, 0, 100 * model::kMaxAmount));
    }
  });
}

Quota::Scope ReadExpression(Value expression) {
  Quota::Scope scope;
  expression.ForEachField([&](const Field& field) {
    if (field.Is(1, "scopeName")) scope.name = field.String();
    if (field.Is(2, "operator")) scope.op = field.String();
    if (field.Is(3, "values")) scope.values.push_back(model::PodSize::KeyOf(field.String()));
  });
  return scope;
}

bool Matches(const Quota::Scope& scope, const model::PodSize& pod) {
  if (scope.name == "BestEffort" || scope.name == "VolumeAttributesClass") return false;
  if (scope.name == "Terminating") return pod.has_deadline;
  if (scope.name == "NotTerminating") return !pod.has_deadline;
  if (scope.name != "PriorityClass") return true;
  if (scope.op == "Exists") return pod.priority_class != 0;
  if (scope.op == "DoesNotExist") return pod.priority_class == 0;
  return (std::ranges::count(scope.values, pod.priority_class) > 0) == (scope.op == "In");
}

}  // namespace

Quota Quota::Read(Value object) {
  Quota quota = {.name = std::string(kube::ObjectMeta::Of(object).name)};
  const auto lowest = [](model::Amount& held, model::Amount amount) {
    held = held < 0 ? amount : std::min(held, amount);
  };
  object.Get(2, "spec").ForEachField([&](const Field& field) {
    if (field.Is(1, "hard")) ReadAmounts(field, quota.hard, lowest);
    if (field.Is(2, "scopes")) quota.scopes.push_back({std::string(field.String())});
    if (!field.Is(3, "scopeSelector")) return;
    field.ForEachField([&](const Field& part) {
      if (part.Is(1, "matchExpressions")) quota.scopes.push_back(ReadExpression(part));
    });
  });
  object.Get(3, "status").ForEachField([&](const Field& field) {
    if (!field.Is(2, "used")) return;
    ReadAmounts(field, quota.used,
                [](model::Amount& held, model::Amount amount) { held = amount; });
  });
  return quota;
}

bool Quota::Covers(const model::PodSize& pod) const {
  return std::ranges::all_of(scopes, [&](const Scope& scope) { return Matches(scope, pod); });
}

}  // namespace vpa::recommender
