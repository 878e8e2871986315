// The process around the recommender: HTTP, leader election, signals and shutdown.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "api/endpoint.h"
#include "kube/config.h"
#include "kube/leader_election.h"
#include "recommender/options.h"
#include "recommender/telemetry/health.h"

namespace vpa::recommender {

// Upstream's exit code for unusable credentials and for a lost Lease.
inline constexpr int kExitFatal = 255;

struct ServiceOptions {
  Options recommender;
  std::string address = ":8942";
  Health::Limits health;
  // Empty: no election.
  std::optional<kube::LeaseOptions> lease;
  api::Options grpc;
  // Only for RunStandalone.
  std::string state_dir;
};

// Runs until SIGTERM or SIGINT, or until the Lease is lost. Returns the exit code. Call it before
// starting any thread, so that the signals reach none.
int RunService(const kube::Config& config, const ServiceOptions& options);

// The same with no Kubernetes, fed through the gRPC API. An empty `address` serves no HTTP.
absl::Status RunStandalone(const ServiceOptions& options);

}  // namespace vpa::recommender
