// What `snug doctor` looks for. The checks only read.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "cli/kubectl.h"
#include "history/prometheus_options.h"

namespace vpa::cli::doctor {

enum class Severity : uint8_t { kInfo, kWarning, kError };

struct Finding {
  Severity severity = Severity::kError;
  std::string object;  // such as "VPA shop/web"; empty if it is about the cluster
  std::string message;
  std::string fix;
};

struct Check {
  // Ends a check that could not be made, or only in part.
  Check Skip(const absl::Status& why) && {
    skipped = why.message();
    return std::move(*this);
  }

  std::string name;
  std::string passed;   // what is true if there are no findings
  std::string skipped;  // why, if so
  std::vector<Finding> findings;
};

struct ServiceAccount {
  std::string ns = "kube-system";
  std::string name = "vpa-recommender";
};

// Whether the cluster can run a recommender: installation.cc.
Check CheckCrds(Kubectl& kubectl);
Check CheckPermissions(Kubectl& kubectl, const ServiceAccount& account);
Check CheckMetrics(Kubectl& kubectl);
Check CheckPrometheus(const history::PrometheusOptions& options, const std::string& ns);

// Whether two recommenders write to the same VPAs, going by their pods' flags: recommenders.cc.
Check CheckRecommenders(Kubectl& kubectl);

// Targets, overlaps, HPAs and workloads with no VPA: workloads.cc.
std::vector<Check> CheckWorkloads(Kubectl& kubectl);

}  // namespace vpa::cli::doctor
