// Reads pods' owners, labels and init containers from kube-state-metrics, and finds their requests
// and OOM kills.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "usage/merge_check.h"
#include "usage/prometheus_options.h"
#include "usage/series_scan.h"
#include "usage/survey.h"

namespace vpa::usage {

// Fills in a survey whose catalog already has the pods. It must outlive its lookups, and its
// arguments must outlive it. The result does not depend on the order of the replies.
class ObjectSeries {
 public:
  ObjectSeries(const PrometheusSchema& schema, bool in_windows, Survey& survey);

  std::vector<Lookup> PodLookups();
  // After those: the owners of the owners that they found.
  std::vector<Lookup> ParentLookups();
  // After those. Fails as MergeCheck::Check does.
  absl::Status Finish(absl::FunctionRef<void(std::string_view)> warn);

 private:
  using Read = std::function<void(const Series&)>;
  using Pods = decltype(PodCatalog::pods);

  // Null if it had no usage, or is of another namespace.
  Pods::value_type* FindPod(const Series& series, std::string_view namespace_label = "namespace",
                            std::string_view pod_label = "pod");
  std::string InNamespace(std::string_view label) const;
  // `matchers` are more, each with a comma before it.
  void Plan(std::string_view metric, const Read& read, std::vector<Lookup>& lookups,
            std::string_view matchers = "") const;
  void PlanPodLabels(std::vector<Lookup>& lookups);
  void NoteShape(const Series& series);
  void ReadPodLabels(size_t source, const Series& series);

  const PrometheusSchema& schema_;
  const bool in_windows_;
  Survey& survey_;
  std::vector<PrometheusSchema::PodLabels> sources_;
  // For each pod: a source's index, and labels from it.
  std::map<std::string_view, std::set<std::pair<size_t, std::map<std::string, std::string>>>>
      labels_;
  MergeCheck merge_check_;
};

}  // namespace vpa::usage
