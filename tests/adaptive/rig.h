// A workload with one container name, fed on a simulated clock and read under either policy.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "engine/workload.h"
#include "gmock/gmock.h"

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
    workload.Configure(settings);
    workload.AddContainer("app");
    ReplacePods(replicas);
  }

  void Switch(Kind policy) {
    settings.policy.kind = policy;
    workload.Configure(settings);
  }

  void ReplacePods(int replicas) {
    pods.clear();
    for (int i = 0; i < replicas; ++i) {
      pods.push_back(std::make_unique<engine::Pod>(absl::StrCat("pod-", serial_++)));
      pods.back()->containers = &kContainers;
      if (size != model::Size{}) pods.back()->SetSize("app", size);
      workload.AddPod(*pods.back());
    }
  }

  void Resize(const model::Size& to) {
    size = to;
    for (const auto& pod : pods) pod->SetSize("app", size);
  }

  // As the updater does in place: a request that is out of bounds takes both to their targets, and
  // limits keep their proportion. Returns whether it did.
  bool Follow() {
    const model::PerResource<Estimate> advice = {Adaptive(kCpu), Adaptive(kMemory)};
    const auto is_outside = [&](model::Resource r) {
      return size.request[r] < advice[r].lower || size.request[r] > advice[r].upper;
    };
    if (std::ranges::none_of(model::kResources, is_outside)) return false;
    model::Size next = size;
    for (const model::Resource r : model::kResources) {
      next.request[r] = advice[r].target;
      next.limit[r] = std::llround(size.LimitRatio(r) * static_cast<double>(advice[r].target));
    }
    Resize(next);
    return true;
  }

  // `after_step` runs when all replicas have given a sample.
  void Run(absl::Duration length, const Load& load, const std::function<void()>& after_step = {}) {
    for (const absl::Time end = now + length; now < end; now += step) {
      for (int i = 0; i < std::ssize(pods); ++i) {
        model::Observation observed = model::Observation::Of(load(now - kStart, i));
        observed.SetThrottled(throttled);
        observed.SetCache(cache);
        pods[i]->AddSample("app", now, observed, now,
                           static_cast<int>(absl::Ceil(step, absl::Minutes(1)) / absl::Minutes(1)));
      }
      if (after_step) after_step();
    }
  }
  void Run(absl::Duration length, Usage usage, const std::function<void()>& after_step = {}) {
    Run(length, [&](absl::Duration, int) { return usage; }, after_step);
  }

  void Kill(Amount request, Amount limit) {
    pods[0]->AddKill("app", {now, serial_++, request, limit}, now);
  }

  engine::ResourceAdvice AdviceUnder(Kind policy, model::Resource resource) const {
    engine::Settings other = settings;
    other.policy.kind = policy;
    return *workload.Preview(other).containers.at(0).resources[resource];
  }
  // The estimate, with the target and bounds that the guards made of it.
  Estimate Under(Kind policy, model::Resource resource) const {
    const engine::ResourceAdvice advice = AdviceUnder(policy, resource);
    Estimate estimate = advice.estimate;
    estimate.lower = AmountOf(resource, advice.lower);
    estimate.target = AmountOf(resource, advice.target);
    estimate.upper = AmountOf(resource, advice.upper);
    return estimate;
  }
  Estimate Adaptive(model::Resource resource) const { return Under(Kind::kAdaptive, resource); }
  Estimate Classic(model::Resource resource) const { return Under(Kind::kClassic, resource); }
  Usage Targets() const { return {Adaptive(kCpu).target, Adaptive(kMemory).target}; }
  bool IsYoung() const {
    return std::ranges::count(workload.Advise().warnings, engine::Warning::kShortHistory,
                              &engine::Warning::kind) > 0;
  }
  const model::History& history() const { return *workload.Find("app"); }
  void Restore(model::Snapshot snapshot) {
    CHECK_OK(workload.Restore("app", std::move(snapshot), now));
  }

  const engine::Options options = {.pod_min_millicores = 0, .pod_min_memory_mib = 0};
  engine::Settings settings;
  engine::Workload workload{options};
  std::vector<std::unique_ptr<engine::Pod>> pods;
  model::Size size;
  absl::Time now = kStart;
  absl::Duration step = absl::Minutes(1);
  // Sent with each sample, unless negative.
  double throttled = -1;
  Amount cache = -1;

 private:
  static inline const engine::Containers kContainers = {{"app"}};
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
