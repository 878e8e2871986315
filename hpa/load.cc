#include "hpa/load.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace vpa::hpa {
namespace {

using model::kCpu;
using model::kMemory;

constexpr int64_t kLongestGap = 8;
// A rise is measured over this long.
constexpr double kRiseMinutes = 10;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace

Load::Load(const Hpa& hpa, std::span<const Container> pod)
    : hpa_(hpa), series_(hpa.metrics.size()), peaks_(pod.size()) {
  int64_t last = 0;
  for (size_t c = 0; c < pod.size(); ++c) {
    last = std::max(last, pod[c].demand->last_hour());
    for (size_t m = 0; m < series_.size(); ++m) {
      if (hpa.metrics[m].Counts(pod[c].name)) series_[m].containers.push_back(c);
    }
  }
  std::vector<model::Demand::Hour> own;
  std::optional<int64_t> previous;
  for (int64_t hour = last + 1 - int64_t{model::DemandRecord::kHours}; hour <= last; ++hour) {
    own.clear();
    for (const Container& container : pod) {
      if (const auto seen = container.demand->At(hour)) own.push_back(*seen);
    }
    if (own.empty() || own.size() < pod.size()) continue;
    hours_ += static_cast<int>(std::min(hour - previous.value_or(hour), kLongestGap));
    previous = hour;
    pods_.push_back(std::ranges::max(own, {}, &model::Demand::Hour::pods).pods);
    for (size_t c = 0; c < pod.size(); ++c) {
      peaks_[c][kCpu] = std::max<double>(peaks_[c][kCpu], own[c].cpu_peak);
      peaks_[c][kMemory] = std::max<double>(peaks_[c][kMemory], own[c].memory_peak);
    }
    for (size_t m = 0; m < series_.size(); ++m) {
      const bool cpu = hpa.metrics[m].resource == kCpu;
      Series& series = series_[m];
      Hour& sum = series.hours.emplace_back();
      for (const size_t c : series.containers) {
        sum.mean += cpu ? own[c].cpu : own[c].memory;
        sum.peak += cpu ? own[c].cpu_peak : own[c].memory_peak;
        sum.rise_from += own[c].rise_to > 0 ? own[c].rise_from : own[c].cpu;
        sum.rise_to += own[c].rise_to > 0 ? own[c].rise_to : own[c].cpu;
      }
      series.peak = std::max<double>(series.peak, sum.peak);
      if (!cpu)
        series.fixed = std::min<double>(pods_.size() > 1 ? series.fixed : kInfinity, sum.mean);
    }
  }
}

bool Load::Counts(size_t metric, size_t container) const {
  return std::ranges::binary_search(series_[metric].containers, container);
}

double Load::Requests(size_t metric, const Sizes& sizes) const {
  double sum = 0;
  for (const size_t c : series_[metric].containers) {
    sum += static_cast<double>(sizes[c][hpa_.metrics[metric].resource]);
  }
  return std::max(sum, 1.0);
}

double Load::Shared(size_t metric, size_t hour, double level) const {
  if (hpa_.metrics[metric].resource == kCpu) return level;
  return std::max(level - series_[metric].fixed, 0.0) * pods_[hour];
}

double Load::Need(size_t metric, double shared, double requests, double target) const {
  // Memory that stands a little above the target adds no pods.
  const double slack = hpa_.metrics[metric].resource == kMemory ? 1 + kTolerance / 2 : 1;
  const double room = requests * target * slack - series_[metric].fixed;
  return room > 0 ? shared / room : kInfinity;
}

double Load::PeakNeed(size_t metric, double requests) const {
  double shared = 0;
  for (size_t hour = 0; hour < pods_.size(); ++hour) {
    shared = std::max(shared, Shared(metric, hour, series_[metric].hours[hour].peak));
  }
  return Need(metric, shared, requests, hpa_.metrics[metric].target);
}

double Load::PeakNeed(const Sizes& sizes) const {
  double need = 0;
  for (size_t m = 0; m < series_.size(); ++m)
    need = std::max(need, PeakNeed(m, Requests(m, sizes)));
  return need;
}

double Load::WorstRise(size_t metric, double requests, double target, double minutes) const {
  double worst = 0;
  for (const Hour& hour : series_[metric].hours) {
    const double pods = std::max<double>(
        std::ceil(hour.rise_from / (requests * target * (1 + kTolerance))), hpa_.min);
    if (pods >= hpa_.max) continue;  // no new pod would come in any case
    // A slower start meets more of the same rise.
    const double rise = (hour.rise_to - hour.rise_from) * std::max(minutes / kRiseMinutes, 1.0);
    const double reached = std::min(hour.rise_from + rise, series_[metric].peak);
    worst = std::max(worst, reached / (pods * requests));
  }
  return worst;
}

double Load::Jump(const Sizes& from, const Sizes& to) const {
  double jump = 1;
  for (size_t m = 0; m < series_.size(); ++m) {
    const std::array<double, 2> requests = {Requests(m, from), Requests(m, to)};
    for (size_t hour = 0; hour < pods_.size(); ++hour) {
      const auto replicas = [&](double own) {
        const double shared = Shared(m, hour, series_[m].hours[hour].peak);
        return std::clamp<double>(std::ceil(Need(m, shared, own, hpa_.metrics[m].target)), hpa_.min,
                                  hpa_.max);
      };
      const auto [fewer, more] = std::minmax({replicas(requests[0]), replicas(requests[1])});
      if (more > fewer + 1) jump = std::max(jump, more / fewer);
    }
  }
  return jump;
}

double Load::LatestUtilization(size_t metric, const Sizes& sizes) const {
  const double shared = Shared(metric, pods_.size() - 1, series_[metric].hours.back().mean);
  return (series_[metric].fixed + shared / pods_.back()) / Requests(metric, sizes);
}

Outcome Load::Simulate(const Hpa& hpa, const Sizes& sizes) const {
  if (empty()) return {};
  std::vector<double> requests;
  requests.reserve(series_.size());
  for (size_t m = 0; m < series_.size(); ++m) requests.push_back(Requests(m, sizes));
  Outcome outcome = {.least = hpa.max};
  auto replicas = static_cast<int32_t>(std::clamp<double>(std::round(pods_[0]), hpa.min, hpa.max));
  for (size_t hour = 0; hour < pods_.size(); ++hour) {
    const auto seen = static_cast<int32_t>(std::min<double>(std::round(pods_[hour]), hpa.max));
    const auto settle = [&](float Hour::* level) {
      return hpa.Settle(replicas, hpa.has_other_floor ? seen : 0, [&](size_t m, int32_t pods) {
        const double shared = Shared(m, hour, series_[m].hours[hour].*level);
        return (series_[m].fixed + shared / pods) / requests[m];
      });
    };
    outcome.most = std::max(outcome.most, settle(&Hour::peak));
    replicas = settle(&Hour::mean);
    outcome.least = std::min(outcome.least, replicas);
    outcome.mean += replicas / static_cast<double>(pods_.size());
  }
  for (const model::Usage& size : sizes) {
    outcome.cost += outcome.mean * CostOf(model::InUnits(kCpu, size[kCpu]),
                                          model::InUnits(kMemory, size[kMemory]));
  }
  return outcome;
}

}  // namespace vpa::hpa
