#include "verify/history.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "usage/pod_catalog.h"

namespace vpa::verify {
namespace {

using model::kCpu;
using model::kResources;
using model::Resource;
using usage::ContainerTrace;
using usage::Sample;

constexpr int64_t kHourMs = 3'600'000;
constexpr int64_t kDayMs = 24 * kHourMs;
constexpr int64_t kWarmUpMs = kHourMs / 4;
constexpr int64_t kNever = INT64_MAX;

struct Mean {
  void Add(double value) {
    sum += value;
    ++count;
  }
  double value() const { return sum / static_cast<double>(count); }

  double sum = 0;
  int64_t count = 0;
};

struct Step {
  int32_t old_pods = 0;
  int32_t new_pods = 0;
  double cores = 0;
  model::PerResource<double> requested = {};
};

class Splitter {
 public:
  Splitter(const Promise& promise, const usage::WorkloadTrace& trace, absl::Duration step)
      : promise_(promise),
        trace_(trace),
        step_ms_(absl::ToInt64Milliseconds(step)),
        plan_ms_(absl::ToUnixMillis(promise.time)),
        sizes_(trace.pods.size()) {}

  History Split(const PodEvents& events, int32_t max_replicas) && {
    // A template changes all at once, so one container tells which a pod was made from.
    const auto marker = std::ranges::find_if(trace_.containers, [&](const ContainerTrace& own) {
      const Promise::Sizes* sizes = promise_.Find(own.name);
      return sizes != nullptr && sizes->before != sizes->after;
    });
    if (marker == trace_.containers.end()) return history_;
    CountPods(*marker);
    FindStart();
    for (const ContainerTrace& container : trace_.containers) AddContainer(container);
    if (events.restarts) AddRestarts(*events.restarts);
    if (events.stuck) AddStuck(*events.stuck);
    if (history_.since) CompareSteps(max_replicas);
    return history_;
  }

 private:
  // A StatefulSet's pod keeps its name when its size changes.
  bool IsNew(size_t pod, int64_t time_ms) const {
    const std::map<int64_t, bool>& sizes = sizes_[pod];
    if (sizes.empty()) return false;
    const auto next = sizes.upper_bound(time_ms);
    return (next == sizes.begin() ? next : std::prev(next))->second;
  }

  // Null for an old pod after the change, or a new one before it.
  Tally* TallyOf(size_t pod, int64_t time_ms) {
    const bool is_new = IsNew(pod, time_ms);
    if (is_new != (time_ms >= since_ms_)) return nullptr;
    return is_new ? &history_.after : &history_.before;
  }

  void CountPods(const ContainerTrace& marker) {
    const Promise::Sizes& promised = *promise_.Find(marker.name);
    const bool had_requests = promised.before[plan::kRequests] != model::kNoReading;
    for (const Sample& sample : marker.samples) {
      const usage::Origin& origin = marker.OriginOf(sample);
      const bool known = origin.request != model::kNoReading;
      history_.has_requests |= known;
      std::map<int64_t, bool>& sizes = sizes_[origin.pod];
      if (!known && (had_requests || !sizes.empty())) continue;
      const bool is_new = known && promised.IsAfter(usage::SizeOf(origin.request, origin.limit));
      if (sizes.empty() || sizes.rbegin()->second != is_new) sizes[sample.time_ms] = is_new;
    }
    for (const Sample& sample : marker.samples) {
      Step& step = steps_[sample.time_ms];
      ++(IsNew(marker.OriginOf(sample).pod, sample.time_ms) ? step.new_pods : step.old_pods);
    }
  }

  // Pods may have had the new size once before the plan. That time is passed over.
  void FindStart() {
    int64_t last_new_ms = 0;
    int64_t new_steps = 0;
    for (const auto& [time_ms, step] : steps_) {
      if (step.new_pods > 0) {
        since_ms_ = std::min(since_ms_, time_ms);
        last_new_ms = time_ms;
        ++new_steps;
      } else if (last_new_ms < plan_ms_ && time_ms - last_new_ms > kHourMs) {
        since_ms_ = kNever;
        new_steps = 0;
      }
    }
    if (since_ms_ == kNever) return;
    history_.since = absl::FromUnixMillis(since_ms_);
    history_.observed = absl::Milliseconds(promise_.is_job() ? last_new_ms - since_ms_ + step_ms_
                                                             : new_steps * step_ms_);
    history_.old_pods_remain = steps_.rbegin()->second.old_pods > 0;
    const double step_days = static_cast<double>(step_ms_) / kDayMs;
    for (const auto& [time_ms, step] : steps_) {
      if (time_ms >= since_ms_) history_.after.pod_days += step.new_pods * step_days;
      if (time_ms < since_ms_) history_.before.pod_days += step.old_pods * step_days;
    }
  }

  void AddContainer(const ContainerTrace& container) {
    const Promise::Sizes* const known = promise_.Find(container.name);
    const Promise::Sizes sizes = known != nullptr ? *known : Promise::Sizes();
    std::map<int64_t, Mean> throttled;
    for (const Sample& sample : container.samples) {
      const usage::Origin& origin = container.OriginOf(sample);
      const model::Observation& observed = sample.observed;
      Tally* const tally = TallyOf(origin.pod, sample.time_ms);
      if (tally == nullptr) continue;
      tally->kills += observed.oom_kills;
      if (sizes.CutsMemory()) tally->kills_where_cut += observed.oom_kills;
      const plan::Resources& promised = tally == &history_.after ? sizes.after : sizes.before;
      if (observed.throttled >= 0 || promised[plan::kLimits][kCpu] <= 0) {
        // Without a limit there is no series.
        throttled[sample.time_ms].Add(std::max(observed.throttled_share(), 0.0));
      }
      const auto step = steps_.find(sample.time_ms);
      if (step == steps_.end()) continue;
      step->second.cores += usage::InUnits(kCpu, std::max<int64_t>(observed.usage[kCpu], 0));
      const model::Usage request = origin.request != model::kNoReading
                                       ? model::ToUsage(origin.request)
                                       : promised[plan::kRequests];
      for (const Resource resource : kResources) {
        step->second.requested[resource] +=
            model::InUnits(resource, std::max<model::Amount>(request[resource], 0));
      }
    }
    if (sizes.after[plan::kLimits][kCpu] <= 0) return;
    std::map<int64_t, double> shares;
    for (const auto& [time_ms, mean] : throttled) shares[time_ms] = mean.value();
    const std::optional<Comparison> own = Compare(shares);
    std::optional<Comparison>& worst = history_.throttled;
    if (own && (!worst || own->after - own->before > worst->after - worst->before)) worst = own;
  }

  // A pod that never ran is in no trace, and is known by its name alone.
  bool IsNamedAfterIt(std::string_view pod) const {
    const std::optional<usage::Owner> owner = usage::GuessOwner(pod);
    return owner && owner->name == promise_.name;
  }

  // Gives `visit` the counts of each of its pods, and the pod's index if it is in the trace. `all`
  // is of the whole namespace, so it is searched and not scanned.
  void ForOwnPods(const PodEvents::Counts& all, const auto& visit) const {
    for (size_t pod = 0; pod < trace_.pods.size(); ++pod) {
      if (const auto own = all.find(trace_.pods[pod]); own != all.end()) visit(own->second, pod);
    }
    for (auto own = all.lower_bound(promise_.name);
         own != all.end() && own->first.starts_with(promise_.name); ++own) {
      if (!std::ranges::binary_search(trace_.pods, own->first) && IsNamedAfterIt(own->first))
        visit(own->second, std::nullopt);
    }
  }

  void AddRestarts(const PodEvents::Counts& restarts) {
    history_.has_restarts = true;
    ForOwnPods(restarts, [&](const auto& counts, std::optional<size_t> pod) {
      for (const auto& [time_ms, count] : counts) {
        if (!pod) {
          history_.unmeasured_restarts += time_ms >= plan_ms_ ? count : 0;
        } else if (Tally* const tally = TallyOf(*pod, time_ms)) {
          tally->restarts += count;
        }
      }
    });
  }

  void AddStuck(const PodEvents::Counts& stuck) {
    history_.has_stuck = true;
    std::set<int64_t> times;
    ForOwnPods(stuck, [&](const auto& counts, std::optional<size_t> /*pod*/) {
      for (const auto& [time_ms, count] : counts) times.insert(time_ms);
    });
    const auto share = [&](int64_t from_ms, int64_t until_ms) {
      if (until_ms <= from_ms) return 0.0;
      const auto count = std::distance(times.lower_bound(from_ms), times.lower_bound(until_ms));
      return std::min(
          1.0, static_cast<double>(count * step_ms_) / static_cast<double>(until_ms - from_ms));
    };
    // The first new pod may have waited long before it ran.
    history_.before.stuck_share = share(steps_.begin()->first, std::min(since_ms_, plan_ms_));
    history_.after.stuck_share = share(since_ms_, steps_.rbegin()->first + step_ms_);
  }

  void CompareSteps(int32_t max_replicas) {
    if (promise_.is_job()) {
      // For anything else, a step with no pods is more likely a gap in the data.
      const int64_t last_ms = steps_.rbegin()->first;
      for (int64_t ms = steps_.begin()->first; ms < last_ms; ms += step_ms_) steps_[ms];
    }
    const auto compare = [&](absl::FunctionRef<double(const Step&)> measure) {
      std::map<int64_t, double> values;
      for (const auto& [time_ms, step] : steps_) {
        if ((time_ms < since_ms_ ? step.new_pods : step.old_pods) == 0) {
          values[time_ms] = measure(step);
        }
      }
      return Compare(values);
    };
    history_.pods = compare([](const Step& step) { return step.old_pods + step.new_pods; });
    history_.cores = compare([](const Step& step) { return step.cores; });
    for (const Resource resource : kResources) {
      history_.requested[resource] =
          compare([&](const Step& step) { return step.requested[resource]; });
    }
    if (max_replicas == 0) return;
    history_.at_max = compare(
        [&](const Step& step) { return step.old_pods + step.new_pods >= max_replicas ? 1 : 0; });
  }

  std::optional<Comparison> Compare(const std::map<int64_t, double>& values) const {
    absl::flat_hash_map<int64_t, Mean> by_week;
    absl::flat_hash_map<int64_t, Mean> by_day;
    Mean all_before;
    Mean all_after;
    Mean paired_before;
    Mean paired_after;
    for (const auto& [time_ms, value] : values) {
      Mean& weekly = by_week[time_ms % (7 * kDayMs) / step_ms_];
      Mean& daily = by_day[time_ms % kDayMs / step_ms_];
      if (time_ms < since_ms_) {
        for (Mean* mean : {&weekly, &daily, &all_before}) mean->Add(value);
      } else if (time_ms - since_ms_ >= kWarmUpMs) {
        all_after.Add(value);
        if (daily.count == 0) continue;
        paired_before.Add((weekly.count > 0 ? weekly : daily).value());
        paired_after.Add(value);
      }
    }
    if (all_before.count == 0 || all_after.count == 0) return std::nullopt;
    const bool paired = 2 * paired_after.count >= all_after.count;
    const Mean& after = paired ? paired_after : all_after;
    return Comparison{(paired ? paired_before : all_before).value(), after.value(),
                      absl::Milliseconds(after.count * step_ms_), paired};
  }

  const Promise& promise_;
  const usage::WorkloadTrace& trace_;
  const int64_t step_ms_;
  const int64_t plan_ms_;
  // For each pod: from which times on it had the new size, or another.
  std::vector<std::map<int64_t, bool>> sizes_;
  std::map<int64_t, Step> steps_;
  int64_t since_ms_ = kNever;
  History history_;
};

}  // namespace

History SplitHistory(const Promise& promise, const usage::WorkloadTrace& trace,
                     const PodEvents& events, absl::Duration step, int32_t max_replicas) {
  return Splitter(promise, trace, step).Split(events, max_replicas);
}

}  // namespace vpa::verify
