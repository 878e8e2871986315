// What `snug doctor` looks for. The checks only read.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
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
  std::string passed;   // the summary if there are no findings
  std::string skipped;  // why it was skipped; empty if it was not
  std::vector<Finding> findings;
};

struct ServiceAccount {
  std::string ns = "kube-system";
  std::string name = "vpa-recommender";

  friend bool operator==(const ServiceAccount&, const ServiceAccount&) = default;
};

// The text of deploy/chart/files/features.yaml, which the build embeds.
extern const char* const kFeatures;

// A recommender, Snug or upstream's, as its pod's flags describe it.
struct Recommender {
  // Whether `args` have the effect of `flag`: "--on", "--on=false" or "--name=value".
  bool Has(std::string_view flag) const;

  std::string pod;  // namespace/name
  ServiceAccount account;
  std::vector<std::string> args;
  // It has its own kubeconfig or server address, so there is no telling which cluster it serves.
  bool own_credentials = false;
  recommender::Options options;  // only the fields that say which VPAs it serves
  kube::LeaseOptions lease;
  model::PerResource<std::string> external_metrics;
};

// The running recommenders, in any namespace, that serve the chosen namespaces.
absl::StatusOr<std::vector<Recommender>> FindRecommenders(Kubectl& kubectl);

// Whether the cluster can run a recommender: installation.cc.
absl::StatusOr<std::set<std::string, std::less<>>> ServedVpaResources(Kubectl& kubectl);
Check CheckCrds(Kubectl& kubectl);
Check CheckMetrics(Kubectl& kubectl, std::span<const Recommender> recommenders);
Check CheckPrometheus(const usage::PrometheusOptions& options, const std::string& ns);

// Whether each recommender has the permissions that its flags need: permissions.cc.
Check CheckPermissions(Kubectl& kubectl, std::span<const Recommender> recommenders);
// The name that kube::LeaderElector would choose with those permissions; the usual one if unknown.
std::string LeaseInUse(Kubectl& kubectl, const Recommender& recommender);

// Whether two recommenders write to the same VPAs: recommenders.cc.
Check CheckRecommenders(const absl::StatusOr<std::vector<Recommender>>& found);

// Targets, overlaps, HPAs and workloads with no VPA: workloads.cc.
std::vector<Check> CheckWorkloads(Kubectl& kubectl);

}  // namespace vpa::cli::doctor
