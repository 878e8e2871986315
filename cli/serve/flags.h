// The recommender's flags.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "base/flags.h"
#include "cli/prometheus_flags.h"
#include "cli/serve/log_flags.h"
#include "recommender/service.h"

namespace vpa::cli {

class ServeFlags {
 public:
  // `flags` must not outlive this.
  void Add(FlagSet& flags);

  // After parsing: the settings, or what is impossible about them.
  absl::StatusOr<recommender::ServiceOptions> Resolve(const FlagSet& flags) const;

  const std::string& kubeconfig() const { return kubeconfig_; }
  const LogFlags& log() const { return log_; }
  bool standalone() const { return standalone_; }
  bool version() const { return version_; }

 private:
  void AddScopeFlags(FlagSet& flags);
  void AddWriteFlags(FlagSet& flags);
  void AddProcessFlags(FlagSet& flags);
  void AddGrpcFlags(FlagSet& flags);
  void AddLeaseFlags(FlagSet& flags);
  void AddSourceFlags(FlagSet& flags);
  absl::Status ResolveSources(recommender::Options& options) const;
  absl::Status ParseGates(std::string_view text);
  absl::Status ValidateStandalone(const FlagSet& flags) const;
  absl::Status Validate(const recommender::ServiceOptions& service) const;

  recommender::ServiceOptions options_;
  LogFlags log_;
  std::string kubeconfig_;
  std::string ignored_namespaces_;
  double burst_ = 100;
  std::map<std::string, bool> gates_;
  bool version_ = false;
  bool standalone_ = false;

  bool leader_elect_ = false;
  kube::LeaseOptions lease_;
  std::string lock_type_ = "leases";

  std::string storage_;
  bool seed_ = false;
  bool live_signals_ = false;
  PrometheusFlags prometheus_;
  bool use_external_metrics_ = false;
  model::PerResource<std::string> external_metrics_;
};

}  // namespace vpa::cli
