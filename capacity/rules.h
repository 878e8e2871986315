// The hard scheduling rules that depend on the node alone. Preferences are not read, since they
// never keep a pod off a node.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capacity/node.h"
#include "kube/labels.h"
#include "kube/value.h"

namespace vpa::capacity {

// Of a node affinity, or of a NodePool.
struct NodeRequirement {
  static NodeRequirement Read(kube::Value requirement);

  bool Matches(const Node& node) const;
  friend bool operator==(const NodeRequirement&, const NodeRequirement&) = default;

  bool on_name = false;  // matchFields, whose only field is the name
  std::string key;
  std::string op;
  std::vector<std::string> values;
};

// A nodeSelector, a node affinity and tolerations.
class NodeRules {
 public:
  static NodeRules Read(kube::Value pod_spec);
  // A PersistentVolume's node affinity, and its zone and region labels.
  static NodeRules OfVolume(kube::Value volume);

  // "node selector", "node affinity" or "taint"; empty if the pod may run on `node`.
  std::string_view Objection(const Node& node) const;
  bool Selects(const Node& node) const { return MatchesSelector(node) && MatchesAffinity(node); }
  bool Tolerates(const Taint& taint) const;
  bool ToleratesTaintsOf(const Node& node) const;
  // Equal for equal rules.
  std::string Key() const;

  friend bool operator==(const NodeRules&, const NodeRules&) = default;

 private:
  struct Toleration {
    bool Covers(const Taint& taint) const;
    friend bool operator==(const Toleration&, const Toleration&) = default;

    std::string key;
    std::string op;
    std::string value;
    std::string effect;
  };

  void ReadTerms(kube::Value node_selector);
  bool MatchesSelector(const Node& node) const;
  bool MatchesAffinity(const Node& node) const;

  kube::Labels selector_;
  std::vector<std::vector<NodeRequirement>> terms_;  // one must hold, if there are any
  std::vector<Toleration> tolerations_;
};

}  // namespace vpa::capacity
