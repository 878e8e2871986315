// Whatever demand is loaded, advice under an HPA has ordered bounds.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/log/check.h"
#include "engine/workload.h"

// The input is the approach's numbers, in 32 bits each, and then the hours.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace model = vpa::model;
  std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto take = [&](auto& value) {
    input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
  };
  absl::Time now = absl::FromUnixSeconds(1'704'412'800);
  model::DemandRecord record = {.minute = absl::ToUnixSeconds(now) / 60};
  for (int64_t* field : model::Approach::FieldsOf(record.approach)) {
    uint32_t number = 0;
    take(number);
    *field = number;
  }
  while (!input.empty() && record.hours.size() < model::DemandRecord::kHours)
    take(record.hours.emplace_back());

  const vpa::engine::Options options;
  vpa::engine::Workload workload(options);
  const vpa::hpa::Hpa hpa = {"web", 2, 10, {{model::kCpu, "", 0.6}, {model::kMemory, "app", 0.7}}};
  workload.SetScaling({std::make_shared<vpa::hpa::Hpa>(hpa)});
  model::Pod& pod = workload.Observe("pod", "app");
  pod.SetSize("app", {{500, 1 << 30}, {0, 1 << 30}});
  CHECK_OK(workload.Restore("app", {.demand = record}, now));
  for (int step = 1; step <= 4; ++step, now += absl::Minutes(10)) {
    pod.AddSample("app", now, model::Observation::Of({100 * step, int64_t{step} << 28}), now, 10);
    const vpa::engine::Advice advice = workload.UpdateAdvice().value_or(workload.Advise());
    for (const auto& container : advice.containers) {
      for (const auto& own : container.resources)
        CHECK(own && own->lower <= own->target && own->target <= own->upper);
    }
  }
  workload.LookAhead({}, vpa::hpa::kUsualStartUp);
  return 0;
}
