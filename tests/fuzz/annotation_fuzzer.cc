// An annotation, given as "key value", is either taken with values in range or reported.
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"
#include "policy/settings.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::pair<std::string_view, std::string_view> annotation = absl::StrSplit(
      std::string_view(reinterpret_cast<const char*>(data), size), absl::MaxSplits(' ', 1));
  vpa::policy::Settings settings;
  vpa::policy::ReadAnnotation(annotation.first, annotation.second, settings);
  const bool taken = settings.kind || settings.risk || !settings.classic.empty();
  CHECK_EQ(taken + settings.problems.size(), annotation.first.starts_with("snug/") ? 1U : 0U);
  for (const vpa::policy::ClassicOverride& own : settings.classic) {
    CHECK(own.value >= 0 && own.value <= (own.percentile != nullptr ? 1 : 10));
  }
  return 0;
}
