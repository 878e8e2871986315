// Whatever state is loaded, the adaptive policy goes on to give ordered bounds.
#include <cstdint>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "model/pod.h"
#include "model/workload.h"
#include "policy/recommend.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace model = vpa::model;
  namespace policy = vpa::policy;
  const model::Options model_options;
  const policy::Settings settings;
  const policy::Options options = {.policy = policy::Policy::kAdaptive};
  model::Workload workload(model_options);
  policy::Prepare(workload, settings, options);
  model::Pod pod("pod");
  pod.Join(workload, std::vector<std::string>{"app"});

  absl::Time now = absl::FromUnixSeconds(1'704'412'800);  // where the seed ends
  // The second time round it is merged with a live state.
  for (int round = 0; round < 2; ++round) {
    workload.Find("app")->Absorb({.learner = {{reinterpret_cast<const char*>(data), size}}},
                                 model::Source::kSamePods);
    for (int step = 1; step <= 8; ++step, now += absl::Minutes(9)) {
      const policy::Recommendation recommendation = policy::Recommend(workload, settings, options);
      for (const auto& resource : recommendation[0].resources) {
        CHECK(resource->lower <= resource->target && resource->target <= resource->upper);
      }
      pod.AddSample("app", now, {100 * step, int64_t{step} << 28}, now);
    }
    pod.AddKill("app", {.time = now, .id = round, .memory_bytes = 1 << 30}, now);
  }
  return 0;
}
