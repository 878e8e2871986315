// A watch gives the same frames however it is cut into chunks, and any frame is safe to read.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "kube/splitter.h"
#include "kube/wire.h"
#include "tests/fuzz/kube/chunks.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  Document document;
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    CheckEveryChunking(
        input, [&] { return WatchSplitter::For(encoding); },
        [](WatchSplitter& splitter) { return splitter.mid_frame() ? "cut" : "whole"; });
    const absl::Status ignored =
        WatchSplitter::For(encoding)->Add(input, [&](std::string_view frame) {
          const absl::StatusOr<WatchEvent> event = WatchEvent::Parse(document, encoding, frame);
          CHECK(!event.ok() || !event->resource_version.empty());
        });
  }
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
