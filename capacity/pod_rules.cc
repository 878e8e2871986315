#include "capacity/pod_rules.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace vpa::capacity {
namespace {

constexpr std::string_view kNamespaceName = "kubernetes.io/metadata.name";

// Adds the pod's own value of a key from matchLabelKeys or mismatchLabelKeys. Newer API servers
// have done so already, which changes nothing.
absl::Status Narrow(kube::Selector& selector, std::string_view key, std::string_view op,
                    const kube::Labels& labels) {
  const std::optional<std::string_view> value = labels.Find(key);
  if (!value) return absl::OkStatus();
  const std::string text = selector.ToString();
  ASSIGN_OR_RETURN(selector, kube::Selector::Parse(
                                 absl::StrCat(text, text.empty() ? "" : ",", key, op, *value)));
  return absl::OkStatus();
}

void SetKey(PodTerm& term) {
  std::ranges::sort(term.namespaces);
  term.namespaces.erase(std::ranges::unique(term.namespaces).begin(), term.namespaces.end());
  term.key = absl::StrCat(term.anti ? "!" : "", term.topology, "\n",
                          absl::StrJoin(term.namespaces, ","), "\n", term.selector.ToString());
  if (term.namespace_selector)
    absl::StrAppend(&term.key, "\n", term.namespace_selector->ToString());
}

}  // namespace

absl::StatusOr<PodTerm> PodTerm::Read(kube::Value term, std::string_view ns,
                                      const kube::Labels& labels, bool anti) {
  PodTerm result = {.anti = anti, .topology = std::string(term.Get(3, "topologyKey").String())};
  // With no selector it covers no namespace.
  if (const kube::Value selector = term.Get(1, "labelSelector"); selector.present()) {
    ASSIGN_OR_RETURN(result.selector, kube::Selector::Read(selector));
    absl::Status status;
    term.ForEachField([&](const kube::Field& field) {
      if (field.Is(2, "namespaces")) result.namespaces.emplace_back(field.String());
      if (field.Is(5, "matchLabelKeys"))
        status.Update(Narrow(result.selector, field.String(), "=", labels));
      if (field.Is(6, "mismatchLabelKeys"))
        status.Update(Narrow(result.selector, field.String(), "!=", labels));
    });
    RETURN_IF_ERROR(status);
    if (const kube::Value by_label = term.Get(4, "namespaceSelector"); by_label.present()) {
      ASSIGN_OR_RETURN(result.namespace_selector, kube::Selector::Read(by_label));
    } else if (result.namespaces.empty()) {
      result.namespaces.emplace_back(ns);
    }
  }
  SetKey(result);
  return result;
}

bool PodTerm::NeedsNamespaceLabels() const {
  bool needs = false;
  if (namespace_selector)
    namespace_selector->ForEachKey([&](std::string_view own) { needs |= own != kNamespaceName; });
  return needs;
}

bool PodTerm::CoversNamespace(std::string_view ns, const kube::Labels* ns_labels) const {
  if (std::ranges::binary_search(namespaces, ns)) return true;
  if (!namespace_selector) return false;
  if (!NeedsNamespaceLabels())
    return namespace_selector->Matches(kube::Labels({{kNamespaceName, ns}}));
  return ns_labels != nullptr ? namespace_selector->Matches(*ns_labels) : anti;
}

absl::StatusOr<Spread> Spread::Read(kube::Value constraint, std::string_view ns,
                                    const kube::Labels& labels) {
  Spread spread = {.pods = {.topology = std::string(constraint.Get(2, "topologyKey").String())},
                   .max_skew = constraint.Get(1, "maxSkew").Int(),
                   .min_domains = constraint.Get(5, "minDomains").Int(),
                   .honors_affinity = constraint.Get(6, "nodeAffinityPolicy").String() != "Ignore",
                   .honors_taints = constraint.Get(7, "nodeTaintsPolicy").String() == "Honor"};
  kube::Selector& selector = spread.pods.selector;
  ASSIGN_OR_RETURN(selector, kube::Selector::Read(constraint.Get(4, "labelSelector")));
  absl::Status status;
  constraint.ForEachField([&](const kube::Field& field) {
    if (field.Is(8, "matchLabelKeys")) status.Update(Narrow(selector, field.String(), "=", labels));
  });
  RETURN_IF_ERROR(status);
  // For an empty selector the scheduler counts no pod.
  if (!selector.ToString().empty()) spread.pods.namespaces.emplace_back(ns);
  SetKey(spread.pods);
  return spread;
}

}  // namespace vpa::capacity
