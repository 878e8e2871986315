// A quantity that parses keeps its value when printed and parsed again.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "kube/quantity.h"

namespace vpa::kube {
namespace {

void Check(std::string_view input) {
  const absl::StatusOr<Quantity> quantity = Quantity::Parse(input);
  if (!quantity.ok()) return;
  CHECK(Quantity::Parse(quantity->ToString()).value() == *quantity);
  CHECK_EQ(quantity->Milli() == 0, quantity->IsZero());
  CHECK_EQ(quantity->Units() == 0, quantity->IsZero());
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
