// A list gives the same items and the same verdict however it is cut into chunks.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "kube/splitter.h"
#include "tests/fuzz/kube/chunks.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    CheckEveryChunking(
        input, [&] { return ListSplitter::For(encoding); },
        [](ListSplitter& splitter) {
          const absl::StatusOr<ListMeta> meta = splitter.Finish();
          return meta.ok() ? absl::StrCat(meta->resource_version, " ", meta->continue_token)
                           : meta.status().ToString();
        });
  }
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
