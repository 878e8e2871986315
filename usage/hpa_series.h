// Reads one namespace's HPAs from kube-state-metrics.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hpa/hpa.h"
#include "usage/prometheus_options.h"
#include "usage/series_scan.h"
#include "usage/trace.h"

namespace vpa::usage {

// It must outlive its lookups, which take the HPAs as they are at the end of the range.
class HpaSeries {
 public:
  HpaSeries(const PrometheusSchema& schema, std::string ns) : schema_(schema), ns_(std::move(ns)) {}

  std::vector<Lookup> TargetLookups();
  // After those. None if there is no HPA.
  std::vector<Lookup> SettingLookups();
  // After those. Null unless one depends on the workload's requests.
  std::shared_ptr<const hpa::Hpa> Of(const WorkloadTrace& workload) const;

 private:
  struct Target {
    std::string kind;
    std::string hpa;
    auto operator<=>(const Target&) const = default;
  };

  using Read = std::function<void(const Series&, double value, hpa::Hpa&)>;
  Lookup Plan(std::string_view suffix, Read read);

  const PrometheusSchema& schema_;
  const std::string ns_;
  std::map<std::string, hpa::Hpa, std::less<>> hpas_;             // by name
  std::map<std::string, std::set<Target>, std::less<>> targets_;  // by the workload's name
};

}  // namespace vpa::usage
