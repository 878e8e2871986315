// Where the API server is, and how to prove who we are.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "net/subprocess.h"
#include "net/tls.h"

namespace vpa::kube {

inline constexpr size_t kMaxKubeconfigBytes = size_t{4} << 20;
inline constexpr int kMaxKubeconfigDepth = 64;
// Counted with aliases expanded. Also bounds the lines.
inline constexpr int kMaxKubeconfigValues = 100'000;

inline constexpr std::string_view kServiceAccountDirectory =
    "/var/run/secrets/kubernetes.io/serviceaccount";

// A program that prints credentials.
struct ExecPlugin {
  net::Program program;
  std::string api_version;  // of the ExecCredential
  std::string install_hint;
  bool provide_cluster_info = false;
  std::string cluster_config;  // JSON from the cluster's exec extension; may be empty
};

struct Config {
  std::string server;
  // The context's namespace, or the pod's own; empty if there is none.
  std::string default_namespace;
  net::TlsOptions tls;
  std::string proxy_url;

  // An http:// server is given none of these.
  std::string token;
  std::string token_file;  // reread while we run; beats `token`
  std::optional<ExecPlugin> exec;
};

// The pod's service account. NotFound outside a cluster.
absl::StatusOr<Config> InClusterConfig(std::string_view directory = kServiceAccountDirectory);

struct KubeconfigOptions {
  // One file. If empty, those in $KUBECONFIG, else ~/.kube/config.
  std::string path;
  // If empty, the current context.
  std::string context;
};

// Errors name the file, the entry and the fix, and never quote a secret. NotFound if there is no
// such file. The files that a kubeconfig refers to are first opened by Client::Create.
absl::StatusOr<Config> LoadKubeconfig(const KubeconfigOptions& options);

struct KubeconfigFile {
  std::string path;  // for errors, and as the base of relative paths
  std::string text;  // YAML or JSON
};

// LoadKubeconfig for files that are read already. The first to define a name wins it whole.
absl::StatusOr<Config> ParseKubeconfig(std::span<const KubeconfigFile> files,
                                       std::string_view context);

}  // namespace vpa::kube
