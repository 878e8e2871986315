// Whatever state is loaded, the adaptive policy goes on to give ordered bounds.
#include <cstdint>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "engine/workload.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace model = vpa::model;
  const vpa::engine::Options options = {.policy = {.kind = vpa::policy::Kind::kAdaptive}};
  vpa::engine::Workload workload(options);
  model::Pod& pod = workload.Observe("pod", "app");

  absl::Time now = absl::FromUnixSeconds(1'704'412'800);  // where the seed ends
  // The second time round it is merged with a live state.
  for (int round = 0; round < 2; ++round) {
    CHECK_OK(
        workload.Restore("app", {.learner = {{reinterpret_cast<const char*>(data), size}}}, now));
    for (int step = 1; step <= 8; ++step, now += absl::Minutes(9)) {
      const vpa::engine::Advice advice = workload.Advise();
      for (const auto& resource : advice.containers[0].resources) {
        CHECK(resource->lower <= resource->target && resource->target <= resource->upper);
      }
      pod.AddSample("app", now, model::Observation::Of({100 * step, int64_t{step} << 28}), now);
    }
    pod.AddKill("app", {.time = now, .id = round, .memory_bytes = 1 << 30}, now);
  }
  return 0;
}
