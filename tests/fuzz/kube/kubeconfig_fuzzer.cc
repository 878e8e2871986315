// Any text is either a kubeconfig with a usable server or an error that names the file.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "kube/config.h"
#include "net/endpoint.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  const KubeconfigFile files[] = {{"config", std::string(input)}};
  const absl::StatusOr<Config> config = ParseKubeconfig(files, "");
  CHECK(config.ok() ? net::Endpoint::Parse(config->server).ok()
                    : config.status().message().starts_with("kubeconfig config"));
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
