// Tells whether series that would be read as one workload really are one.
//
// Usage is read by namespace, pod and container, so any other label is merged away. That is right
// for HA replicas, restarts and nodes, and wrong for clusters. No standard says which label is
// which, so they are judged by their names, and by whether their values saw the same containers.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "usage/pod_catalog.h"
#include "usage/prometheus_reply.h"

namespace vpa::usage {

// For one metric, or one exporter, in one namespace.
class MergeCheck {
 public:
  // Labels in `ignored` never keep series apart. With `only_places`, nor do any but those that are
  // named like a cluster's or a tenant's.
  explicit MergeCheck(std::vector<std::string> ignored, bool only_places = false);

  // `pod` must outlive this. Adding a series again changes nothing.
  void Add(std::string_view pod, std::string_view container, const Series& series);

  // FailedPrecondition if different workloads would be merged; a warning if that cannot be told.
  // Both name the flag that keeps them apart.
  absl::Status Check(const PodCatalog& catalog,
                     absl::FunctionRef<void(std::string_view)> warn) const;

 private:
  class LabelCheck;
  // The labels that might tell where a series is from.
  using Origin = std::map<std::string, std::string, std::less<>>;
  // The numbers are hashes, with 0 for unknown.
  struct SeriesKey {
    std::string_view pod;
    size_t container;
    size_t id;  // of one run of the container
    size_t node;
    size_t origin;  // an index

    friend auto operator<=>(const SeriesKey&, const SeriesKey&) = default;
  };

  std::vector<std::string> ignored_;
  bool only_places_;
  bool has_node_labels_ = false;
  std::map<Origin, size_t> origins_;
  absl::btree_set<SeriesKey> series_;
};

}  // namespace vpa::usage
