#include "kube/config.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"

namespace vpa::kube {
namespace {

constexpr size_t kMaxNamespaceBytes = 4096;

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> KubeconfigPaths(const KubeconfigOptions& options) {
  if (!options.path.empty()) return {options.path};
  std::vector<std::string> paths =
      absl::StrSplit(Environment("KUBECONFIG"), ':', absl::SkipEmpty());
  if (paths.empty()) paths.push_back(absl::StrCat(Environment("HOME"), "/.kube/config"));
  return paths;
}

}  // namespace

absl::StatusOr<Config> InClusterConfig(std::string_view directory) {
  std::string host = Environment("KUBERNETES_SERVICE_HOST");
  const std::string port = Environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    return absl::NotFoundError(
        "not in a cluster (KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set); "
        "pass --kubeconfig");
  }
  if (absl::StrContains(host, ':') && !host.starts_with('[')) host = absl::StrCat("[", host, "]");
  Config config = {.server = absl::StrCat("https://", host, ":", port),
                   .token_file = absl::StrCat(directory, "/token")};
  std::error_code ignored;
  if (!std::filesystem::exists(config.token_file, ignored)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the pod has no service account token at ", config.token_file,
                     "; set automountServiceAccountToken: true, or pass --kubeconfig"));
  }
  // As in client-go, the system's roots stand in for a missing file.
  if (std::string ca = absl::StrCat(directory, "/ca.crt"); std::filesystem::exists(ca, ignored)) {
    config.tls.ca.file = std::move(ca);
  }
  config.default_namespace =
      ReadFile(absl::StrCat(directory, "/namespace"), kMaxNamespaceBytes).value_or("");
  absl::StripAsciiWhitespace(&config.default_namespace);
  return config;
}

absl::StatusOr<Config> LoadKubeconfig(const KubeconfigOptions& options) {
  const std::vector<std::string> paths = KubeconfigPaths(options);
  std::vector<KubeconfigFile> files;
  for (const std::string& path : paths) {
    absl::StatusOr<std::string> text = ReadFile(path, kMaxKubeconfigBytes);
    if (absl::IsNotFound(text.status())) continue;
    if (!text.ok()) return text.status();
    files.push_back({.path = path, .text = *std::move(text)});
  }
  if (files.empty()) {
    return absl::NotFoundError(absl::StrCat("there is no kubeconfig at ",
                                            absl::StrJoin(paths, " or "),
                                            "; pass the path of one as --kubeconfig"));
  }
  return ParseKubeconfig(files, options.context);
}

}  // namespace vpa::kube
