// A workload with one container name, fed on a simulated clock and read under either policy.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "model/history_set.h"
#include "model/pod.h"
#include "tests/engine/advice_for.h"

namespace vpa::policy {

using model::Amount;
using model::kCpu;
using model::kMemory;
using model::Usage;

inline constexpr Amount kMi = 1 << 20;
inline constexpr Amount kGi = 1 << 30;
inline constexpr absl::Duration kDay = absl::Hours(24);
// A Monday, 00:00 UTC.
inline constexpr absl::Time kStart = absl::FromUnixSeconds(1'704'067'200);

inline auto Between(Amount least, Amount most) {
  return testing::AllOf(testing::Ge(least), testing::Le(most));
}

class Rig {
 public:
  // Usage by time since kStart, and replica.
  using Load = std::function<Usage(absl::Duration, int)>;

  explicit Rig(int replicas = 1, engine::Settings own = {.policy = {.kind = Kind::kAdaptive}})
      : settings(std::move(own)) {
    options.pod_min_millicores = options.pod_min_memory_mib = 0;
    workload.FindOrAdd("app");
    engine::PreparePolicy(workload.histories(), options, settings);
    ReplacePods(replicas);
  }

  void Switch(Kind policy) {
    settings.policy.kind = policy;
    engine::PreparePolicy(workload.histories(), options, settings);
  }

  void ReplacePods(int replicas) {
    pods.clear();
    for (int i = 0; i < replicas; ++i) {
      pods.push_back(std::make_unique<model::Pod>(absl::StrCat("pod-", serial_++)));
      pods.back()->Join(workload, std::vector<std::string>{"app"});
    }
  }

  // `after_step` runs when all replicas have given a sample.
  void Run(absl::Duration length, const Load& load, const std::function<void()>& after_step = {}) {
    for (const absl::Time end = now + length; now < end; now += step) {
      for (int i = 0; i < std::ssize(pods); ++i) {
        pods[i]->AddSample("app", now, model::Observation::Of(load(now - kStart, i)), now,
                           static_cast<int>(absl::Ceil(step, absl::Minutes(1)) / absl::Minutes(1)));
      }
      if (after_step) after_step();
    }
  }
  void Run(absl::Duration length, Usage usage) {
    Run(length, [&](absl::Duration, int) { return usage; });
  }

  void Kill(Amount request, Amount limit) {
    pods[0]->AddKill("app", {now, serial_++, request, limit}, now);
  }

  Estimate Under(Kind policy, model::Resource resource) const {
    engine::Settings other = settings;
    other.policy.kind = policy;
    return engine::AdviceFor(workload, other, options)
        .containers.at(0)
        .resources[resource]
        ->estimate;
  }
  Estimate Adaptive(model::Resource resource) const { return Under(Kind::kAdaptive, resource); }
  Estimate Classic(model::Resource resource) const { return Under(Kind::kClassic, resource); }
  Usage Targets() const { return {Adaptive(kCpu).target, Adaptive(kMemory).target}; }
  model::History& history() { return workload.FindOrAdd("app"); }

  engine::Options options;
  engine::Settings settings;
  model::HistorySet workload{options.model};
  std::vector<std::unique_ptr<model::Pod>> pods;
  absl::Time now = kStart;
  absl::Duration step = absl::Minutes(1);

 private:
  int serial_ = 0;
};

// 500m and 1 GiB in the night, twice the CPU and a tenth more memory by day, with 5% of noise that
// depends only on the minute.
inline Usage Office(absl::Duration time, int /*replica*/) {
  const int64_t minute = absl::ToInt64Minutes(time);
  const bool day = minute % 1440 >= 8 * 60 && minute % 1440 < 18 * 60;
  const auto noise = static_cast<Amount>(model::StableHash(absl::StrCat(minute, "x")) % 51);
  return {(day ? 1000 : 500) * (1000 + noise) / 1000, (day ? 1100 : 1000) * kMi + noise * kMi};
}

}  // namespace vpa::policy
