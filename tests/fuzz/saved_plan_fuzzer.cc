// Any bytes can be read as a saved plan, and a change in one that is accepted can be undone.
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "capacity/saved_plan.h"
#include "verify/promise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  vpa::capacity::ReadPlanSizes(text).IgnoreError();
  const auto saved = vpa::verify::ParsePlan(text);
  if (!saved.ok()) return 0;
  for (const vpa::verify::Promise& promise : saved->promises) {
    CHECK_EQ(KubectlCommand(promise.change.Reversed()).find('\n'), std::string::npos);
  }
  return 0;
}
