// An exec plugin's output is either a credential or an error that does not quote it.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "kube/credentials.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  const auto credential = ExecCredential::Parse(input, "client.authentication.k8s.io/v1");
  CHECK(credential.ok() ? !credential->token.empty() || !credential->key_pem.empty()
                        : !absl::StrContains(credential.status().message(), "secret"));
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
