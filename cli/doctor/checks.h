// What `snug doctor` looks for. The checks only read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/kubectl.h"
#include "kube/leader_election.h"
#include "recommender/options.h"
#include "usage/prometheus_options.h"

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

  friend bool operator==(const ServiceAccount&, const ServiceAccount&) = default;
};

// A recommender, Snug or upstream's, as its pod's flags describe it.
struct Recommender {
  std::string pod;  // namespace/name
  ServiceAccount account;
  recommender::Options options;  // only which VPAs are its own, and what takes permissions
  bool elects = false;
  kube::LeaseOptions lease;
  bool reviews_tokens = false;
};

// The running ones that serve the chosen namespaces, wherever they run.
absl::StatusOr<std::vector<Recommender>> FindRecommenders(Kubectl& kubectl);

// Whether the cluster can run a recommender: installation.cc.
Check CheckCrds(Kubectl& kubectl);

Check CheckMetrics(Kubectl& kubectl, std::span<const Recommender> recommenders);
Check CheckPrometheus(const usage::PrometheusOptions& options, const std::string& ns);

// Whether each may do what its flags call for: permissions.cc.
Check CheckPermissions(Kubectl& kubectl, std::span<const Recommender> recommenders);

// Whether two recommenders write to the same VPAs: recommenders.cc.
Check CheckRecommenders(const absl::StatusOr<std::vector<Recommender>>& found);

// Targets, overlaps, HPAs and workloads with no VPA: workloads.cc.
std::vector<Check> CheckWorkloads(Kubectl& kubectl);

}  // namespace vpa::cli::doctor
