// Durations survive a round trip, and any flags that pass validation give a recommendation.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_split.h"
#include "base/duration.h"
#include "cli/engine_flags.h"
#include "engine/workload.h"

namespace vpa::cli {
namespace {

void CheckDuration(std::string_view text) {
  if (const auto go = ParseGoDuration(text); go.ok()) {
    CHECK_EQ(ParseGoDuration(absl::FormatDuration(*go)).value(), *go);
  }
  if (const auto prometheus = ParsePrometheusDuration(text); prometheus.ok()) {
    CHECK_EQ(ParsePrometheusDuration(FormatPrometheusDuration(*prometheus)).value(), *prometheus);
  }
}

void Check(std::string_view input) {
  const std::vector<std::string> args = absl::StrSplit(input, absl::ByAnyChar(" \n"));
  for (const std::string& arg : args) CheckDuration(arg);
  engine::Options options;
  FlagSet flags;
  AddEngineFlags(flags, options);
  if (!flags.Parse(args).ok() || !ValidateEngineFlags(options).ok()) return;

  engine::Workload workload(options);
  model::Pod& pod = workload.Observe("a", "app");
  for (int day = 0; day < 3; ++day) {
    const absl::Time now = absl::FromUnixSeconds(1'735'689'600) + absl::Hours(24 * day);
    pod.AddSample("app", now, model::Observation::Of({500, 1 << 30}), now);
    pod.AddKill("app", {.time = now, .id = day, .memory_bytes = 1 << 30}, now);
  }
  const engine::Advice advice = workload.Advise();
  for (const auto& resource : advice.containers.at(0).resources)
    CHECK(resource->target >= kube::Quantity());
}

}  // namespace
}  // namespace vpa::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::cli::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
