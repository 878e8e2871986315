#include "backtest/scaled.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "backtest/updater.h"

namespace vpa::backtest {
namespace {

using model::kCpu;
using model::kMemory;

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kStabilizationMs = 5 * kMinuteMs;
// More would only slow the replay.
constexpr int32_t kMostPods = 2000;

// The median time between two samples of a pod.
int64_t SpacingOf(const usage::WorkloadTrace& trace) {
  std::vector<int64_t> gaps;
  for (const usage::ContainerTrace& container : trace.containers) {
    std::vector<int64_t> last(trace.pods.size(), -1);
    for (const usage::Sample& sample : container.samples) {
      const int64_t before =
          std::exchange(last[container.OriginOf(sample).pod], int64_t{sample.time_ms});
      if (before >= 0) gaps.push_back(sample.time_ms - before);
    }
  }
  if (gaps.empty()) return kMinuteMs;
  const auto median = gaps.begin() + std::ssize(gaps) / 2;
  std::ranges::nth_element(gaps, median);
  return std::clamp<int64_t>(*median, 1, 60 * kMinuteMs);
}

}  // namespace

ScaledTrace::ScaledTrace(const usage::WorkloadTrace& trace) : trace_(trace) {
  const int64_t spacing = SpacingOf(trace);
  step_ms_ = (kMinuteMs + spacing - 1) / spacing * spacing;
  const double weight = static_cast<double>(spacing) / static_cast<double>(step_ms_);
  int64_t first_ms = INT64_MAX;
  for (const auto& container : trace.containers)
    first_ms = std::min<int64_t>(first_ms, container.samples.front().time_ms);

  std::map<int64_t, std::vector<Total>> steps;
  for (size_t c = 0; c < trace.containers.size(); ++c) {
    for (const usage::Sample& sample : trace.containers[c].samples) {
      const int64_t index = (sample.time_ms - first_ms + spacing / 2) / step_ms_;
      Total& total = steps.try_emplace(index, trace.containers.size()).first->second[c];
      total.oom_kills = std::max(total.oom_kills, sample.observed.oom_kills);
      const auto [nanocores, bytes] = sample.observed.usage;
      if (nanocores < 0 || bytes < 0) continue;
      total.pods += weight;
      total.nanocores += static_cast<double>(nanocores) * weight;
      total.bytes += (static_cast<double>(bytes) - total.bytes) * weight / total.pods;
      total.most_bytes = std::max(total.most_bytes, bytes);
      total.origin = &trace.containers[c].OriginOf(sample);
    }
  }
  steps_.reserve(steps.size());
  for (auto& [index, containers] : steps)
    steps_.push_back({first_ms + index * step_ms_, std::move(containers)});
}

class ScaledTrace::Run {
 public:
  Run(const ScaledTrace& scaled, engine::Workload* workload, const Listener& listener)
      : trace_(scaled.trace_),
        hpa_(*trace_.hpa),
        step_ms_(scaled.step_ms_),
        workload_(workload),
        listener_(listener),
        advice_(trace_.containers.size()),
        requests_(trace_.containers.size()) {}

  // Returns the number of pods.
  int32_t Play(const Step& step, const Step& before, bool follows) {
    const std::vector<Values> none(follows ? 0 : advice_.size());
    const std::vector<Values>& advice = follows ? advice_ : none;
    const int32_t replicas = Scale(step.time_ms, before);
    while (std::ssize(pods_) < replicas) pods_.push_back({NewName(), {advice, step.time_ms}});
    for (; std::ssize(pods_) > replicas; pods_.pop_back()) ended_.insert(pods_.back().name);

    const bool in_place = workload_ != nullptr && workload_->settings().InPlace();
    std::ranges::fill(requests_, model::PerResource<double>());
    for (Pod& pod : pods_) {
      const bool resized = follows && pod.updater.Follow(advice, step.time_ms, in_place);
      if (resized && !in_place) ended_.insert(std::exchange(pod.name, NewName()));
      for (size_t c = 0; c < step.containers.size(); ++c) {
        if (step.containers[c].origin != nullptr) Sample(step, c, pod, resized);
      }
    }
    if (workload_ != nullptr) Advise(step.time_ms);
    return replicas;
  }

 private:
  struct Pod {
    std::string name;
    SimulatedPod updater;
  };

  std::string NewName() { return absl::StrCat(serial_++); }

  int32_t Scale(int64_t time_ms, const Step& seen) {
    const double most_seen = std::ranges::max(seen.containers, {}, &Total::pods).pods;
    const auto recorded =
        static_cast<int32_t>(std::clamp<double>(std::round(most_seen), hpa_.min, hpa_.max));
    std::vector<double> used(hpa_.metrics.size());
    for (size_t m = 0; m < used.size(); ++m) {
      const hpa::Metric& metric = hpa_.metrics[m];
      double requested = 0;
      for (size_t c = 0; c < seen.containers.size(); ++c) {
        const Total& total = seen.containers[c];
        if (total.origin == nullptr || !metric.Counts(trace_.containers[c].name)) continue;
        requested += requests_[c][metric.resource];
        used[m] += metric.resource == kCpu ? total.nanocores / 1e6 : total.bytes;
      }
      // With no requests to go by, the pods are as many as were recorded.
      if (requested == 0) return std::min(recorded, kMostPods);
      used[m] /= requested;
    }
    const auto replicas = static_cast<int32_t>(pods_.size());
    const int32_t wanted =
        hpa_.Settle(replicas, hpa_.has_other_floor ? recorded : 0, [&](size_t m, int32_t pods) {
          return hpa_.metrics[m].resource == kCpu ? used[m] / pods : used[m];
        });
    if (wanted >= replicas) needed_ms_ = time_ms;
    return std::min(
        wanted < replicas && time_ms - needed_ms_ < kStabilizationMs ? replicas : wanted,
        kMostPods);
  }

  void Sample(const Step& step, size_t c, Pod& pod, bool resized) {
    const Total& total = step.containers[c];
    const std::string& name = trace_.containers[c].name;
    const auto pods = static_cast<double>(pods_.size());
    const bool first = &pod == pods_.data();
    const model::Observation demand = {
        .usage = {std::llround(total.nanocores / pods),
                  first ? total.most_bytes : std::llround(total.bytes)},
        .oom_kills = first ? total.oom_kills : uint16_t{0}};
    const model::Size recorded = usage::SizeOf(total.origin->request, total.origin->limit);
    const model::Size size =
        Admit(recorded, pod.updater.RequestOf(c, model::ToUsage(total.origin->request)),
              workload_ == nullptr || workload_->settings().For(name).limits_follow);
    // Its share of the demand was never under a CPU limit.
    const Limited limited =
        ApplyLimits(demand, {model::kMaxAmount, recorded.limit[kMemory]}, size.limit);
    for (const model::Resource resource : model::kResources) {
      requests_[c][resource] += static_cast<double>(size.request[resource]) / pods;
    }
    listener_.sample({c, step.time_ms, step_ms_, demand.usage, size, limited, resized});
    if (limited.observed.oom_kills > 0) pod.updater.NoteKill(step.time_ms);
    if (workload_ == nullptr) return;
    workload_->ObservePast(pod.name, name, absl::FromUnixMillis(step.time_ms), limited.observed,
                           size, absl::Milliseconds(step_ms_));
  }

  void Advise(int64_t time_ms) {
    if (!ended_.empty()) {
      workload_->ForgetSampledPodsIf(
          [&](const engine::Pod& pod) { return ended_.contains(pod.name()); });
      ended_.clear();
    }
    workload_->TickPast();
    const std::optional<engine::Advice> latest = workload_->UpdateAdvice();
    if (!latest) return;
    for (size_t c = 0; c < advice_.size(); ++c) {
      if (const auto* own = latest->Find(trace_.containers[c].name)) advice_[c] = Values::Of(*own);
    }
    listener_.advice(time_ms, *latest);
  }

  const usage::WorkloadTrace& trace_;
  const hpa::Hpa& hpa_;
  const int64_t step_ms_;
  engine::Workload* const workload_;
  const Listener& listener_;
  // By container.
  std::vector<Values> advice_;
  std::vector<model::PerResource<double>> requests_;  // of the average pod, in the last step
  std::vector<Pod> pods_;
  absl::flat_hash_set<std::string> ended_;
  int64_t serial_ = 0;
  int64_t needed_ms_ = 0;  // when all of the pods last were
};

Replicas ScaledTrace::Play(engine::Workload* workload, int64_t from_ms,
                           const Listener& listener) const {
  Run run(*this, workload, listener);
  Replicas replicas = {.least = trace_.hpa->max};
  double scored = 0;
  for (size_t i = 0; i < steps_.size(); ++i) {
    const bool counts = steps_[i].time_ms >= from_ms;
    const int32_t pods = run.Play(steps_[i], steps_[i > 0 ? i - 1 : 0], counts);
    if (!counts) continue;
    ++scored;
    replicas.least = std::min(replicas.least, pods);
    replicas.most = std::max(replicas.most, pods);
    replicas.mean += (pods - replicas.mean) / scored;
    replicas.at_max += ((pods == trace_.hpa->max ? 1 : 0) - replicas.at_max) / scored;
  }
  return scored > 0 ? replicas : Replicas();
}

}  // namespace vpa::backtest
