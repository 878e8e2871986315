// A selector that parses keeps its meaning when printed and parsed again.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "kube/selector.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  const absl::StatusOr<Selector> selector = Selector::Parse(input);
  if (!selector.ok()) return;
  const Selector reread = Selector::Parse(selector->ToString()).value();
  const Labels labels({{"a", "b"}, {"n", "5"}});
  CHECK_EQ(reread.ToString(), selector->ToString());
  CHECK_EQ(reread.Matches(labels), selector->Matches(labels));
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
