// A pod's hard scheduling rules. Preferences are not read, since they never keep a pod off a node.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "capacity/node.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

// The rules that depend on the node alone: nodeSelector, node affinity and tolerations.
class NodeRules {
 public:
  static NodeRules Read(kube::Value pod_spec);

  // "node selector", "node affinity" or "taint"; empty if the pod may run on `node`.
  std::string_view Objection(const Node& node) const;
  // Equal for equal rules.
  std::string Key() const;

  friend bool operator==(const NodeRules&, const NodeRules&) = default;

 private:
  struct Requirement {
    bool Matches(const Node& node) const;
    friend bool operator==(const Requirement&, const Requirement&) = default;

    bool on_name;  // matchFields, whose only field is the name
    std::string key;
    std::string op;
    std::vector<std::string> values;
  };
  struct Toleration {
    bool Covers(const Taint& taint) const;
    friend bool operator==(const Toleration&, const Toleration&) = default;

    std::string key;
    std::string op;
    std::string value;
    std::string effect;
  };

  kube::Labels selector_;
  std::vector<std::vector<Requirement>> terms_;  // one must hold, if there are any
  std::vector<Toleration> tolerations_;
};

// A required pod affinity or anti-affinity.
struct PodTerm {
  static absl::StatusOr<PodTerm> Read(kube::Value term, std::string_view own_ns, bool anti);
  friend bool operator==(const PodTerm& a, const PodTerm& b) {
    return a.anti == b.anti && a.key == b.key;
  }

  bool anti = false;
  kube::Selector selector;
  std::vector<std::string> namespaces;  // empty: all
  std::string topology;
  // It picks namespaces by label, which is read as all of them.
  bool approximate = false;
  std::string key;  // equal for terms that count the same pods in the same way
};

struct HostPort {
  bool Clashes(const HostPort& other) const {
    return port == other.port && protocol == other.protocol &&
           (ip.empty() || other.ip.empty() || ip == other.ip);
  }
  friend bool operator==(const HostPort&, const HostPort&) = default;

  int64_t port = 0;
  std::string protocol;
  std::string ip;  // empty: every address
};

}  // namespace vpa::capacity
