// Where the API server is, and how to prove who we are.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace vpa::kube {

struct Config {
  std::string server;
  // The context's namespace, or the pod's own; empty if there is none.
  std::string default_namespace;
};

// The pod's service account. NotFound outside a cluster.
absl::StatusOr<Config> InClusterConfig();

struct KubeconfigOptions {
  // One file. If empty, those in $KUBECONFIG, else ~/.kube/config.
  std::string path;
  // If empty, the current context.
  std::string context;
};

// Errors name the file, the entry and the fix, and never quote a secret.
absl::StatusOr<Config> LoadKubeconfig(const KubeconfigOptions& options);

}  // namespace vpa::kube
