// The hard scheduling rules that depend on other pods.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/value.h"

namespace vpa::capacity {

// Pods that are counted by topology domain: those of a required affinity, or of a spread.
struct PodTerm {
  // `ns` and `labels` are those of the pod that has the term.
  static absl::StatusOr<PodTerm> Read(kube::Value term, std::string_view ns,
                                      const kube::Labels& labels, bool anti);

  // Whether it cannot tell namespaces by their names alone.
  bool NeedsNamespaceLabels() const;
  // `ns_labels` is null if they are not known; only an anti-affinity then takes them to match.
  bool CoversNamespace(std::string_view ns, const kube::Labels* ns_labels) const;

  friend bool operator==(const PodTerm& a, const PodTerm& b) {
    return a.anti == b.anti && a.key == b.key;
  }

  bool anti = false;
  kube::Selector selector;
  std::vector<std::string> namespaces;
  std::optional<kube::Selector> namespace_selector;  // adds to `namespaces`
  std::string topology;
  std::string key;  // equal for terms that count the same pods in the same way
};

// A topology spread constraint that is DoNotSchedule.
struct Spread {
  static absl::StatusOr<Spread> Read(kube::Value constraint, std::string_view ns,
                                     const kube::Labels& labels);
  friend bool operator==(const Spread&, const Spread&) = default;

  PodTerm pods;
  int64_t max_skew = 1;
  int64_t min_domains = 1;
  bool honors_affinity = true;
  bool honors_taints = false;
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
