#include "plan/history.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "backtest/replay.h"

namespace vpa::plan {
namespace {

constexpr int64_t kDayMs = 86'400'000;
// No finer than history is usually read, which would leave slices empty.
constexpr int64_t kShortestSliceMs = 300'000;

Timeline TimelineOf(std::span<const usage::Sample> samples, int points) {
  if (points <= 0) return {};
  const int64_t span_ms = samples.back().time_ms - samples.front().time_ms;
  Timeline timeline = {samples.front().time_ms, std::max(span_ms / points + 1, kShortestSliceMs)};
  for (const model::Resource resource : model::kResources) {
    std::vector<float>& series = timeline.usage[resource];
    series.assign(span_ms / timeline.step_ms + 1, std::numeric_limits<float>::quiet_NaN());
    for (const usage::Sample& sample : samples) {
      if (sample.observed.usage[resource] < 0) continue;
      float& point = series[(sample.time_ms - timeline.start_ms) / timeline.step_ms];
      point = std::fmax(
          point, static_cast<float>(usage::InUnits(resource, sample.observed.usage[resource])));
    }
  }
  return timeline;
}

// For three readings in a row, since old and new pods overlap while they are replaced.
int32_t MostPods(std::span<const usage::Sample> samples) {
  std::array<int32_t, 3> latest = {};
  int32_t most = 0;
  for (size_t first = 0, reading = 0; first < samples.size(); ++reading) {
    size_t end = first;
    while (end < samples.size() && samples[end].time_ms == samples[first].time_ms) ++end;
    latest[reading % latest.size()] = static_cast<int32_t>(end - first);
    most = std::max(most, std::ranges::min(latest));
    first = end;
  }
  return most;
}

History::Container FactsOf(const usage::ContainerTrace& container, int points) {
  const std::span<const usage::Sample> samples = container.samples;
  std::vector<bool> is_recent(container.origins.size());
  History::Container facts = {.timeline = TimelineOf(samples, points)};
  double measured = 0;
  for (const usage::Sample& sample : samples) {
    facts.oom_kills += sample.observed.oom_kills;
    facts.cpu_peak = std::max(facts.cpu_peak, model::ToUsage(sample.observed.usage)[model::kCpu]);
    if (samples.back().time_ms - sample.time_ms > kDayMs) continue;
    is_recent[sample.origin] = true;
    const model::Observation& observed = sample.observed;
    facts.day_peak = std::max(facts.day_peak, observed.usage[model::kMemory] -
                                                  std::max<int64_t>(observed.cache_bytes(), 0));
    if (observed.throttled >= 0)
      facts.throttled += (observed.throttled_share() - facts.throttled) / ++measured;
  }
  for (size_t i = 0; i < is_recent.size(); ++i) {
    if (is_recent[i]) facts.requests.push_back(model::ToUsage(container.origins[i].request));
  }
  return facts;
}

}  // namespace

History History::Of(const engine::Workload& restored) {
  History history = {.shows_kills = true};
  for (const auto& own : restored.histories()) {
    if (own->aggregate().first_sample == kNever) continue;
    history.first = std::min(history.first, ToTime(own->aggregate().first_sample));
    history.last = std::max(history.last, ToTime(own->aggregate().last_sample));
    const std::optional<int> top = own->aggregate().histograms[model::kCpu].Percentile(1);
    history.containers[own->name()].cpu_peak = top ? model::BucketEnd(model::kCpu, *top) : 0;
    history.containers[own->name()].oom_kills =
        std::ranges::count_if(own->kills(), [&](const model::KnownKill& kill) {
          return kill.bumped_bytes > 0 && ToTime(kill.time) > history.last - kOldestKill;
        });
  }
  return history;
}

engine::Settings SettingsFor(const Subject& subject) {
  engine::Settings settings = subject.settings;
  settings.update_mode = engine::UpdateMode::kOff;
  settings.size_sidecars = settings.for_person = settings.limits_stay = true;
  // Its HPA counts them, but the change cannot reach an injected one.
  for (const Subject::Container& container : subject.containers) {
    if (container.injected) settings.sidecars.push_back(container.spec.name);
  }
  // A person moves the limits, whatever its VPA would.
  for (engine::ContainerPolicy& policy : settings.containers) policy.limits_follow = true;
  return settings;
}

History Replay(const usage::WorkloadTrace& trace, int points, engine::Workload& workload) {
  History history;
  for (const usage::ContainerTrace& container : trace.containers) {
    history.first =
        std::min(history.first, absl::FromUnixMillis(container.samples.front().time_ms));
    history.last = std::max(history.last, absl::FromUnixMillis(container.samples.back().time_ms));
    history.containers[container.name] = FactsOf(container, points);
    history.most_pods = std::max(history.most_pods, MostPods(container.samples));
    history.shows_kills |= std::ranges::any_of(container.origins, [](const usage::Origin& origin) {
      return origin.request != usage::kNoReading;
    });
  }
  std::vector<int64_t> covered_ms(trace.containers.size());
  backtest::Replay replay(trace, workload);
  while (replay.Step(
      [](backtest::Played&) {},
      [&](const backtest::Played& played) { covered_ms[played.container] += played.covers_ms; })) {
  }
  history.pod_time = absl::Milliseconds(std::ranges::max(covered_ms));
  return history;
}

}  // namespace vpa::plan
