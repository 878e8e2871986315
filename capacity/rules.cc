#include "capacity/rules.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kube/object_meta.h"

namespace vpa::capacity {
namespace {

std::string Text(kube::Value parent, int number, std::string_view name) {
  return std::string(parent.Get(number, name).String());
}

}  // namespace

NodeRequirement NodeRequirement::Read(kube::Value requirement) {
  NodeRequirement result = {.key = Text(requirement, 1, "key"),
                            .op = Text(requirement, 2, "operator")};
  requirement.ForEachField([&](const kube::Field& value) {
    if (value.Is(3, "values")) result.values.emplace_back(value.String());
  });
  return result;
}

bool NodeRequirement::Matches(const Node& node) const {
  const std::optional<std::string_view> value =
      on_name ? std::optional<std::string_view>(node.name) : node.labels.Find(key);
  const bool listed = value && std::ranges::find(values, *value) != values.end();
  if (op == "In") return listed;
  if (op == "NotIn") return !listed;
  if (op == "Exists") return value.has_value();
  if (op == "DoesNotExist") return !value.has_value();
  int64_t actual = 0;
  int64_t limit = 0;
  return value && values.size() == 1 && absl::SimpleAtoi(*value, &actual) &&
         absl::SimpleAtoi(values[0], &limit) &&
         ((op == "Gt" && actual > limit) || (op == "Lt" && actual < limit) ||
          (op == "Gte" && actual >= limit) || (op == "Lte" && actual <= limit));
}

NodeRules NodeRules::Read(kube::Value pod_spec) {
  NodeRules rules;
  rules.selector_ = kube::Labels::Read(pod_spec, 7, "nodeSelector");
  pod_spec.ForEachField([&](const kube::Field& field) {
    if (!field.Is(22, "tolerations")) return;
    rules.tolerations_.push_back({Text(field, 1, "key"), Text(field, 2, "operator"),
                                  Text(field, 3, "value"), Text(field, 4, "effect")});
  });
  rules.ReadTerms(pod_spec.Get(18, "affinity")
                      .Get(1, "nodeAffinity")
                      .Get(1, "requiredDuringSchedulingIgnoredDuringExecution"));
  return rules;
}

NodeRules NodeRules::OfVolume(kube::Value volume) {
  NodeRules rules;
  rules.ReadTerms(volume.Get(2, "spec").Get(9, "nodeAffinity").Get(1, "required"));
  kube::ObjectMeta::Of(volume).ForEachLabel([&](std::string_view key, std::string_view value) {
    // Nodes may have only the newer label.
    const bool is_topology = absl::ConsumePrefix(&key, "topology.kubernetes.io/") ||
                             absl::ConsumePrefix(&key, "failure-domain.beta.kubernetes.io/");
    if (!is_topology || (key != "zone" && key != "region")) return;
    if (rules.terms_.empty()) rules.terms_.emplace_back();
    for (std::vector<NodeRequirement>& term : rules.terms_) {
      term.push_back({.key = absl::StrCat("topology.kubernetes.io/", key),
                      .op = "In",
                      .values = absl::StrSplit(value, "__")});
    }
  });
  return rules;
}

void NodeRules::ReadTerms(kube::Value node_selector) {
  node_selector.ForEachField([&](const kube::Field& term) {
    if (!term.Is(1, "nodeSelectorTerms")) return;
    std::vector<NodeRequirement>& requirements = terms_.emplace_back();
    term.ForEachField([&](const kube::Field& field) {
      requirements.push_back(NodeRequirement::Read(field));
      requirements.back().on_name = field.Is(2, "matchFields");
    });
  });
}

bool NodeRules::Toleration::Covers(const Taint& taint) const {
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (op == "Exists" || ((op.empty() || op == "Equal") && value == taint.value));
}

bool NodeRules::MatchesSelector(const Node& node) const {
  bool selected = true;
  selector_.ForEach([&](std::string_view key, std::string_view value) {
    selected = selected && node.labels.Find(key) == value;
  });
  return selected;
}

bool NodeRules::MatchesAffinity(const Node& node) const {
  const auto matches = [&](const NodeRequirement& one) { return one.Matches(node); };
  return terms_.empty() || std::ranges::any_of(terms_, [&](const auto& term) {
           return !term.empty() && std::ranges::all_of(term, matches);
         });
}

bool NodeRules::Tolerates(const Taint& taint) const {
  return taint.effect == "PreferNoSchedule" ||
         std::ranges::any_of(tolerations_,
                             [&](const Toleration& own) { return own.Covers(taint); });
}

bool NodeRules::ToleratesTaintsOf(const Node& node) const {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) { return Tolerates(taint); });
}

std::string_view NodeRules::Objection(const Node& node) const {
  if (!MatchesSelector(node)) return "node selector";
  if (!MatchesAffinity(node)) return "node affinity";
  return ToleratesTaintsOf(node) ? "" : "taint";
}

std::string NodeRules::Key() const {
  std::string text = selector_.packed();
  for (const auto& term : terms_) {
    text += '\n';
    for (const auto& [on_name, key, op, values] : term) {
      absl::StrAppend(&text, on_name ? "@" : "#", key, " ", op, " ", absl::StrJoin(values, ","));
    }
  }
  for (const auto& [key, op, value, effect] : tolerations_) {
    absl::StrAppend(&text, "\t", key, " ", op, " ", value, " ", effect);
  }
  return text;
}

}  // namespace vpa::capacity
