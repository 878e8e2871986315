#include "hpa/planner.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace vpa::hpa {
namespace {

using model::Amount;
using model::kCpu;
using model::Resource;

constexpr double kClearShare = 0.85;
// A new size would still be clear with this share of its requests, so that it lasts.
constexpr double kReserve = 0.88;
// Until a week has been seen, a cut leaves room for a busier day by this factor.
constexpr double kUnseenPeak = 1.5;
constexpr int kWeekHours = 7 * 24;
// Memory is not cut to within this of where the HPA would add pods, which need not relieve it.
constexpr double kMemoryMargin = 1.05;
// The share of the cost that is worth setting out for, and going on for.
constexpr double kStartGain = 0.1;
constexpr double kLeastGain = 0.03;
// Of the sizes this close to the lowest cost, the nearest is taken.
constexpr double kSameCost = 0.02;
constexpr double kLeastStep = 1.08;
// Sizes are tried this far apart, and up to this many of those steps from the present one.
constexpr double kGrid = 1.05;
constexpr int kGridSteps = 80;
// A pod on one thread can never reach a utilization of more than a core, and the HPA would stop
// adding pods. So to save money, a pod grows only as far as one has been seen to go.
constexpr double kOneThread = 950;
constexpr Amount kManyThreads = 1150;
// Nor does it grow past what most nodes can give it.
constexpr double kMostMillicores = 8000;

// The largest factor by which a request differs.
double Distance(const Sizes& a, const Sizes& b) {
  double distance = 1;
  for (size_t c = 0; c < a.size(); ++c) {
    for (const Resource resource : model::kResources) {
      const auto [low, high] = std::minmax(a[c][resource], b[c][resource]);
      distance = std::max(
          distance, static_cast<double>(high) / static_cast<double>(std::max<Amount>(low, 1)));
    }
  }
  return distance;
}

// Chooses the requests of one resource, and leaves the other's as they are.
class Search {
 public:
  Search(const Load& load, const Pod& pod, Resource resource)
      : load_(load), pod_(pod), resource_(resource) {
    const std::vector<Metric>& metrics = load.hpa().metrics;
    for (size_t m = 0; m < metrics.size(); ++m) {
      if (metrics[m].resource == resource) metrics_.push_back(m);
    }
    std::ranges::stable_sort(metrics_, {}, [&](size_t m) { return metrics[m].container.empty(); });
  }

  // `held_back` is set if a cheaper size has to wait until a pod has shown that it can use it.
  Sizes Best(const Sizes& base, bool& held_back) const {
    if (metrics_.empty()) return base;
    struct Option {
      Sizes sizes;
      double cost;
    };
    std::vector<Option> options;
    Sizes sizes;
    for (int step = -kGridSteps; step <= kGridSteps; ++step) {
      Sizes next = SizesAt(PresentScale() * std::pow(kGrid, step), base);
      if (next == sizes) continue;
      sizes = std::move(next);
      if (!IsClear(sizes) || !MayCut(sizes)) continue;
      if (!options.empty() && !MayGrow(sizes)) {
        held_back |= load_.Simulate(sizes).cost < options.back().cost;
        break;
      }
      options.push_back({sizes, load_.Simulate(sizes).cost});
    }
    if (options.empty()) return sizes;  // the largest that the caps allow
    const double lowest = std::ranges::min(options, {}, &Option::cost).cost;
    std::erase_if(options, [&](const Option& own) { return own.cost > lowest * (1 + kSameCost); });
    return std::ranges::min(options, {}, [&](const Option& own) { return Gap(own.sizes); }).sizes;
  }

 private:
  double Target(size_t m) const { return load_.hpa().metrics[m].target; }
  double Present(size_t m) const { return load_.Requests(m, pod_.requests); }
  double Weight(size_t m) const { return std::max(load_.Peak(m), 1.0) / Target(m); }
  double PresentScale() const { return Present(metrics_.back()) / Weight(metrics_.back()); }
  double Gap(const Sizes& sizes) const {
    return std::abs(std::log(load_.Requests(metrics_.back(), sizes) / Present(metrics_.back())));
  }
  bool young() const { return load_.hours() < kLeastHours; }

  // Each metric gets requests in proportion to its peak over its target, and its containers share
  // them by their own peaks.
  Sizes SizesAt(double scale, Sizes sizes) const {
    for (size_t c = 0; c < sizes.size(); ++c) {
      const auto counts = [&](size_t m) { return load_.Counts(m, c); };
      if (std::ranges::none_of(metrics_, counts)) continue;
      const Amount least = pod_.least[c][resource_];
      sizes[c][resource_] = std::max({least, young() ? pod_.requests[c][resource_] : 0, Amount{1}});
    }
    for (const size_t m : metrics_) Fill(m, scale * Weight(m), sizes);
    return sizes;
  }

  // Raises the containers that have least for their usage, until the metric has `total`.
  void Fill(size_t m, double total, Sizes& sizes) const {
    if (load_.Requests(m, sizes) >= total) return;
    const auto size_at = [&](size_t c, double level) {
      const double share = level * std::max(load_.PeakOf(c, resource_), 1.0);
      const Amount own = sizes[c][resource_];
      return std::max(own, std::min(model::ToAmount(std::ceil(share)), pod_.most[c][resource_]));
    };
    double low = 0;
    double high = total;
    constexpr int kHalvings = 60;
    for (int i = 0; i < kHalvings && high > low * 1.001; ++i) {
      const double level = (low + high) / 2;
      double sum = 0;
      for (size_t c = 0; c < sizes.size(); ++c) {
        if (load_.Counts(m, c)) sum += static_cast<double>(size_at(c, level));
      }
      (sum < total ? low : high) = level;
    }
    for (size_t c = 0; c < sizes.size(); ++c) {
      if (load_.Counts(m, c)) sizes[c][resource_] = size_at(c, high);
    }
  }

  bool IsClear(const Sizes& sizes) const {
    return std::ranges::all_of(metrics_, [&](size_t m) {
      const double need = load_.PeakNeed(m, load_.Requests(m, sizes) * kReserve);
      return need <= MostClearReplicas(load_.hpa());
    });
  }

  bool MayCut(const Sizes& sizes) const {
    return std::ranges::all_of(metrics_, [&](size_t m) {
      const double requests = load_.Requests(m, sizes);
      if (requests >= Present(m)) return true;
      if (resource_ != kCpu) return requests * Target(m) >= load_.Peak(m) * kMemoryMargin;
      const double unseen = load_.hours() < kWeekHours ? kUnseenPeak : 1;
      if (load_.PeakNeed(m, requests) * unseen > MostClearReplicas(load_.hpa())) return false;
      // What the spare CPU absorbs today must not fall on pods that are still starting.
      const double bearable = std::max(
          {1.0, Target(m) * (1 + 2 * kTolerance), load_.WorstRise(m, Present(m), Target(m), 0)});
      return load_.WorstRise(m, requests, Target(m), 0) <= bearable;
    });
  }

  bool MayGrow(const Sizes& sizes) const {
    return !young() && std::ranges::all_of(metrics_, [&](size_t m) {
      const double requests = load_.Requests(m, sizes);
      if (requests <= Present(m) * kGrid || resource_ != kCpu) return true;
      const double seen = std::max(kOneThread, static_cast<double>(pod_.busiest));
      const bool can_use =
          pod_.busiest >= kManyThreads || requests * Target(m) * (1 + kTolerance) <= seen;
      return can_use && requests <= kMostMillicores;
    });
  }

  const Load& load_;
  const Pod& pod_;
  const Resource resource_;
  std::vector<size_t> metrics_;  // those of one container first
};

bool IsBelowLeast(const Pod& pod) {
  for (size_t c = 0; c < pod.requests.size(); ++c) {
    if (pod.requests[c][kCpu] < pod.least[c][kCpu]) return true;
  }
  return false;
}

// Whether a container passes its CPU request at the peak, while the HPA sees another's idle one.
bool HidesStarvation(const Load& load, const Pod& pod, const Sizes& goal, int32_t peak_replicas) {
  for (size_t c = 0; c < goal.size(); ++c) {
    const auto request = static_cast<double>(pod.requests[c][kCpu]);
    const double share = request / std::max(load.PeakOf(c, kCpu), 1.0);
    if (share * peak_replicas >= 1 || static_cast<double>(goal[c][kCpu]) <= request * kLeastStep) {
      continue;
    }
    for (size_t other = 0; other < goal.size(); ++other) {
      if (goal[other][kCpu] < pod.requests[other][kCpu]) return true;
    }
  }
  return false;
}

// As far toward the goal as keeps each metric's requests within `factor`, and halves none.
Sizes StepToward(const Load& load, const Sizes& from, const Sizes& goal, double factor) {
  double part = 1;
  const auto bound = [&](double present, double wanted, double least, double most) {
    if (wanted == present) return;
    part = std::min(part, (std::clamp(wanted, least, most) - present) / (wanted - present));
  };
  for (size_t m = 0; m < load.hpa().metrics.size(); ++m) {
    const double present = load.Requests(m, from);
    bound(present, load.Requests(m, goal), present / factor, present * factor);
  }
  for (size_t c = 0; c < from.size(); ++c) {
    for (const Resource resource : model::kResources) {
      const auto present = static_cast<double>(from[c][resource]);
      bound(present, static_cast<double>(goal[c][resource]), present / kLongStep, HUGE_VAL);
    }
  }
  Sizes next = from;
  for (size_t c = 0; c < from.size(); ++c) {
    for (const Resource resource : model::kResources) {
      // Rounded toward the present size.
      const double change = part * static_cast<double>(goal[c][resource] - from[c][resource]);
      next[c][resource] += static_cast<Amount>(change * (1 + 1e-12));
    }
  }
  return next;
}

}  // namespace

double MostClearReplicas(const Hpa& hpa) {
  return std::max<double>(std::min(kClearShare * hpa.max, hpa.max - 1.0), hpa.min);
}

bool IsUrgent(const Load& load, const Pod& pod) {
  return IsBelowLeast(pod) ||
         (!load.empty() && load.PeakNeed(pod.requests) > MostClearReplicas(load.hpa()));
}

Plan MakePlan(const Load& load, const Pod& pod, bool moving) {
  const bool young = load.hours() < kLeastHours;
  Plan plan = {young ? Reason::kShortHistory : Reason::kFits, pod.requests, pod.requests};
  const bool urgent = IsUrgent(load, pod);
  if (young && !urgent) return plan;

  bool held_back = false;
  Sizes goal = pod.requests;
  // Memory comes first and last, since it can keep the HPA from scaling down.
  for (const Resource resource : {model::kMemory, kCpu, model::kMemory}) {
    goal = Search(load, pod, resource).Best(goal, held_back);
  }
  const Outcome today = load.Simulate(pod.requests);
  const double gain = today.cost > 0 ? 1 - load.Simulate(goal).cost / today.cost : 0;
  plan.moving = moving && held_back;
  if (urgent) {
    plan.reason = IsBelowLeast(pod) ? Reason::kStarved : Reason::kNearMax;
  } else if (HidesStarvation(load, pod, goal, today.most)) {
    plan.reason = Reason::kStarved;
  } else if (gain >= (moving ? kLeastGain : kStartGain) &&
             Distance(goal, pod.requests) >= kLeastStep) {
    plan.reason = Reason::kCheaper;
  } else {
    return plan;
  }
  plan.moving = true;
  plan.goal = goal;
  plan.next = StepToward(load, pod.requests, goal, kLongStep);
  if (load.empty() || load.Jump(pod.requests, plan.next) > kStep) {
    plan.next = StepToward(load, pod.requests, goal, kStep);
  }
  return plan;
}

}  // namespace vpa::hpa
