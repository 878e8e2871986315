#include "capacity/rules.h"

#include <algorithm>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace vpa::capacity {
namespace {

std::string Text(kube::Value parent, int number, std::string_view name) {
  return std::string(parent.Get(number, name).String());
}

}  // namespace

NodeRules NodeRules::Read(kube::Value pod_spec) {
  NodeRules rules;
  rules.selector_ = kube::Labels::Read(pod_spec, 7, "nodeSelector");
  pod_spec.ForEachField([&](const kube::Field& field) {
    if (!field.Is(22, "tolerations")) return;
    rules.tolerations_.push_back({Text(field, 1, "key"), Text(field, 2, "operator"),
                                  Text(field, 3, "value"), Text(field, 4, "effect")});
  });
  const kube::Value required = pod_spec.Get(18, "affinity")
                                   .Get(1, "nodeAffinity")
                                   .Get(1, "requiredDuringSchedulingIgnoredDuringExecution");
  required.ForEachField([&](const kube::Field& term) {
    if (!term.Is(1, "nodeSelectorTerms")) return;
    std::vector<Requirement>& requirements = rules.terms_.emplace_back();
    term.ForEachField([&](const kube::Field& field) {
      requirements.push_back(
          {field.Is(2, "matchFields"), Text(field, 1, "key"), Text(field, 2, "operator")});
      field.ForEachField([&](const kube::Field& value) {
        if (value.Is(3, "values")) requirements.back().values.emplace_back(value.String());
      });
    });
  });
  return rules;
}

bool NodeRules::Requirement::Matches(const Node& node) const {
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
         ((op == "Gt" && actual > limit) || (op == "Lt" && actual < limit));
}

bool NodeRules::Toleration::Covers(const Taint& taint) const {
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (op == "Exists" || ((op.empty() || op == "Equal") && value == taint.value));
}

std::string_view NodeRules::Objection(const Node& node) const {
  bool selected = true;
  selector_.ForEach([&](std::string_view key, std::string_view value) {
    selected = selected && node.labels.Find(key) == value;
  });
  if (!selected) return "node selector";
  const auto holds = [&](const std::vector<Requirement>& term) {
    return !term.empty() &&
           std::ranges::all_of(term, [&](const Requirement& one) { return one.Matches(node); });
  };
  if (!terms_.empty() && std::ranges::none_of(terms_, holds)) return "node affinity";
  for (const Taint& taint : node.taints) {
    const auto covers = [&](const Toleration& toleration) { return toleration.Covers(taint); };
    if (taint.effect != "PreferNoSchedule" && std::ranges::none_of(tolerations_, covers)) {
      return "taint";
    }
  }
  return {};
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

absl::StatusOr<PodTerm> PodTerm::Read(kube::Value term, std::string_view own_ns, bool anti) {
  PodTerm result = {.anti = anti, .topology = Text(term, 3, "topologyKey")};
  const kube::Value labels = term.Get(1, "labelSelector");
  ASSIGN_OR_RETURN(result.selector, kube::Selector::Read(labels));
  term.ForEachField([&](const kube::Field& field) {
    if (field.Is(2, "namespaces")) result.namespaces.emplace_back(field.String());
  });
  if (const kube::Value by_label = term.Get(4, "namespaceSelector"); by_label.present()) {
    by_label.ForEachField([&](const kube::Field&) { result.approximate = true; });
    result.namespaces.clear();
  } else if (result.namespaces.empty()) {
    result.namespaces.emplace_back(own_ns);
  }
  // With no selector it matches no pod, and nor does a namespace of this name.
  if (!labels.present()) result.namespaces = {"/"};
  std::ranges::sort(result.namespaces);
  result.namespaces.erase(std::ranges::unique(result.namespaces).begin(), result.namespaces.end());
  result.key = absl::StrCat(result.topology, "\n", absl::StrJoin(result.namespaces, ","), "\n",
                            result.selector.ToString());
  return result;
}

}  // namespace vpa::capacity
