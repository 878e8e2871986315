// When the pods of an HPA take their next step, and the advice that makes them.
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/guards/hpa.h"
#include "hpa/planner.h"
#include "model/snapshot.h"

namespace vpa::engine::guards {
namespace {

using model::Amount;
using model::Approach;
using model::kCpu;
using model::kMemory;
using model::kResources;
using model::Resource;

constexpr int64_t kMinutesBetweenSteps = 4 * 60;
constexpr int64_t kMinutesBetweenUrgentSteps = 60;
constexpr int64_t kMinutesBetweenPlans = 2 * 60;
constexpr int64_t kMinutesBetweenChecks = 15;
constexpr int64_t kStuckMinutes = 7 * 24 * 60;
// Requests this close count as the same. The bounds are as wide, so the updater acts on each step.
constexpr double kSame = 1.05;
// Of a memory limit over what a pod may need with the load that it gains.
constexpr double kHeadroom = 1.15;

bool Differ(Amount a, Amount b) { return std::max(a, b) > Times(std::min(a, b), kSame); }

void Set(ResourceAdvice& own, Resource resource, Amount target, Step step) {
  own.target = own.uncapped_target = QuantityOf(resource, target);
  own.lower = QuantityOf(resource, Times(target, 1 / kSame));
  own.upper = QuantityOf(resource, Times(target, kSame));
  own.decided_by = step;
  own.guard = {step, target};
}

// One container that the pods have.
struct Part {
  bool Scaled(Resource resource) const { return utilization[resource] > 0; }
  bool IsAskedToMove() const {
    return std::ranges::any_of(kResources, [&](Resource r) {
      return Scaled(r) && approach.target[r] > 0 && Differ(approach.target[r], approach.request[r]);
    });
  }
  ResourceAdvice* AdviceFor(Resource resource) const {
    return advice != nullptr && advice->resources[resource] ? &*advice->resources[resource]
                                                            : nullptr;
  }

  model::History* history;
  ContainerAdvice* advice;  // null if it is not advised on
  model::Size size;
  model::PerResource<double> utilization;
  Approach approach;
};

class Stepper {
 public:
  Stepper(const Inputs& inputs, const Present& present, std::vector<Part> parts)
      : inputs_(inputs),
        hpa_(*inputs.context.scaling.hpa),
        present_(present),
        parts_(std::move(parts)) {
    for (const Part& part : parts_) {
      now_ = std::max(now_, part.history->demand()->record().minute);
      if (part.approach.scaled >= pod_.scaled) pod_ = part.approach;
    }
    for (int64_t* time : {&pod_.moved, &pod_.planned, &pod_.checked}) *time = std::min(*time, now_);
    pod_.scaled = std::max<int64_t>(now_, 1);
  }

  void Run() {
    const bool resized = NoteSize();
    const int64_t settings = Fingerprint();
    const bool edited = std::exchange(pod_.settings, settings) != settings;
    if (resized || edited) pod_.planned = 0;
    if (pod_.planned != 0 && now_ - pod_.checked < kMinutesBetweenChecks) return;
    pod_.checked = now_;

    std::vector<hpa::Container> containers;
    containers.reserve(parts_.size());
    for (const Part& part : parts_)
      containers.push_back({part.history->name(), part.history->demand()});
    const hpa::Load load(hpa_, containers);
    const hpa::Pod pod = DescribePod();
    const bool urgent = hpa::IsUrgent(load, pod);
    // A step that no pod has taken may be replaced at any time.
    const bool untaken = present_.uniform && std::ranges::any_of(parts_, &Part::IsAskedToMove);
    const int64_t turn =
        untaken ? 0 : pod_.moved + (urgent ? kMinutesBetweenUrgentSteps : kMinutesBetweenSteps);
    const bool due = reason() == hpa::Reason::kShortHistory ||
                     (now_ >= turn && (urgent || pod_.planned < turn)) ||
                     now_ - pod_.planned >= kMinutesBetweenPlans;
    // Pods that differ are on their way.
    if (due && (urgent || present_.uniform || pod_.planned == 0)) {
      Follow(load, pod, urgent || present_.uniform ? turn : INT64_MAX);
    }
  }

  Step step() const {
    return static_cast<Step>(static_cast<int>(Step::kHpaWait) + static_cast<int>(reason()));
  }

  void Advise() const {
    for (const Part& part : parts_) {
      for (const Resource resource : kResources) {
        ResourceAdvice* own = part.AdviceFor(resource);
        if (own == nullptr) continue;
        const Amount target = std::max(part.approach.target[resource],
                                       resource == kMemory ? part.approach.least_memory : 0);
        // Memory that the policy calls for cannot wait for a step.
        if (resource == kCpu ? part.Scaled(kCpu) : target > AmountOf(kMemory, own->target)) {
          const kube::Quantity least = own->lower;
          Set(*own, resource, target, step());
          if (resource == kMemory) own->lower = std::max(own->lower, least);
        }
      }
    }
  }

  void Remember() {
    for (Part& part : parts_) {
      Approach& own = part.approach;
      std::tie(own.moved, own.planned, own.checked, own.scaled, own.settings, own.reason,
               own.moving) = std::tie(pod_.moved, pod_.planned, pod_.checked, pod_.scaled,
                                      pod_.settings, pod_.reason, pod_.moving);
      const Approach before = std::exchange(part.history->demand()->approach(), own);
      // Commands explain a target by its checkpoint.
      if (before.target != own.target || before.reason != own.reason) {
        part.history->MarkUnsaved(model::History::Unsaved::kEvent);
      }
    }
  }

 private:
  hpa::Reason reason() const {
    return static_cast<hpa::Reason>(
        std::min(pod_.reason, static_cast<int64_t>(hpa::Reason::kStarved)));
  }

  // Once all pods have a new size, that size is the one that stands. Returns whether they do.
  bool NoteSize() {
    const auto differs = [](const Part& part, const model::Usage& a, const model::Usage& b) {
      return std::ranges::any_of(kResources,
                                 [&](Resource r) { return part.Scaled(r) && a[r] != b[r]; });
    };
    const bool resized = present_.uniform && std::ranges::any_of(parts_, [&](const Part& part) {
                           return differs(part, part.size.request, part.approach.request);
                         });
    for (Part& part : parts_) {
      Approach& own = part.approach;
      if (resized && own.request != model::Usage()) {
        pod_.moved = now_;
        if (part.IsAskedToMove() && !differs(part, part.size.request, own.request) &&
            inputs_.settings.update_mode != UpdateMode::kOff) {
          own.stuck_until = now_ + kStuckMinutes;
        }
      }
      if (present_.uniform) own.request = part.size.request;
      for (const Resource resource : kResources) {
        if (part.Scaled(resource) && !resized && own.target[resource] > 0) continue;
        own.target[resource] = own.goal[resource] =
            part.Scaled(resource) ? part.size.request[resource] : 0;
      }
    }
    return resized;
  }

  // Upstream's admission controller does not resize a native sidecar.
  bool CanMove(const Part& part, Resource resource) const {
    return part.AdviceFor(resource) != nullptr && part.approach.sidecar == 0 &&
           part.approach.stuck_until <= now_;
  }

  hpa::Pod DescribePod() const {
    hpa::Pod pod;
    for (const Part& part : parts_) {
      const ContainerPolicy& policy = inputs_.settings.For(part.history->name());
      model::Usage request = part.size.request;
      model::Usage least = request;
      model::Usage most = request;
      for (const Resource resource : kResources) {
        if (!CanMove(part, resource)) continue;
        const ResourceAdvice& own = *part.AdviceFor(resource);
        const bool is_least = resource == kMemory || !part.Scaled(kCpu) ||
                              inputs_.settings.GuardedUnder(inputs_.options);
        least[resource] =
            std::max({is_least ? AmountOf(resource, own.target) : 0, own.floor,
                      AmountOf(resource, policy.min_allowed[resource].value_or(kube::Quantity()))});
        most[resource] = model::kMaxAmount;
        // A limit that stays caps the request.
        const bool limit_stays = !policy.limits_follow && !inputs_.settings.limits_stay;
        for (const Amount cap : {AmountOf(resource, MaxFor(policy, resource, inputs_.options)),
                                 inputs_.context.container_max[resource],
                                 limit_stays ? part.size.limit[resource] : 0}) {
          if (cap > 0) most[resource] = std::min(most[resource], cap);
        }
        least[resource] = std::min(least[resource], most[resource]);
        if (!part.Scaled(resource)) request[resource] = least[resource];
      }
      pod.requests.push_back(request);
      pod.least.push_back(least);
      pod.most.push_back(most);
      pod.busiest = std::max(pod.busiest, part.history->demand()->record().busiest);
    }
    return pod;
  }

  int64_t Fingerprint() const {
    uint64_t hash =
        model::StableHash(absl::StrCat(hpa_.min, "/", hpa_.max, "/", hpa_.has_other_floor));
    for (const auto& [resource, container, target] : hpa_.metrics) {
      hash = model::StableHash(container, hash) * 31 + resource + std::llround(target * 1000);
    }
    return static_cast<int64_t>(hash % model::kMaxAmount);
  }

  // The plan's step is taken from minute `turn` on.
  void Follow(const hpa::Load& load, const hpa::Pod& pod, int64_t turn) {
    const hpa::Plan plan = hpa::MakePlan(load, pod, pod_.moving != 0);
    pod_.planned = std::max<int64_t>(now_, 1);
    pod_.reason = static_cast<int64_t>(plan.reason);
    pod_.moving = plan.moving ? 1 : 0;
    const bool stays = plan.next == pod.requests;
    bool targets_differ = false;
    for (size_t c = 0; c < parts_.size(); ++c) {
      for (const Resource resource : kResources) {
        if (!parts_[c].Scaled(resource)) continue;
        parts_[c].approach.goal[resource] = plan.goal[c][resource];
        targets_differ |= Differ(plan.next[c][resource], parts_[c].approach.target[resource]);
      }
    }
    if (stays ? !present_.uniform : !targets_differ || now_ < turn) return;

    // Fewer pods each carry more of the load.
    const double gain = stays ? 1
                              : load.Simulate(pod.requests).most /
                                    std::max<double>(load.Simulate(plan.next).most, 1);
    for (size_t c = 0; c < parts_.size(); ++c) {
      Approach& own = parts_[c].approach;
      for (const Resource resource : kResources) {
        if (parts_[c].Scaled(resource)) own.target[resource] = plan.next[c][resource];
      }
      if (gain > kSame) {
        own.least_memory = MemoryFor(parts_[c], load.PeakOf(c, kMemory) * gain);
      } else if (now_ >= turn) {
        own.least_memory = 0;
      }
    }
    if (!stays) pod_.moved = now_;
  }

  // The request whose limit holds that usage. 0 if no limit can kill it, or a heap bounds it.
  Amount MemoryFor(const Part& part, double bytes) const {
    const ResourceAdvice* own = part.AdviceFor(kMemory);
    const double ratio = part.size.LimitRatio(kMemory);
    if (own == nullptr || ratio == 0 || part.size.heap != model::Heap() ||
        own->guard.step == Step::kFollowsLimit ||
        !inputs_.settings.For(part.history->name()).limits_follow) {
      return 0;
    }
    return model::ToAmount(bytes * kHeadroom / ratio);
  }

  const Inputs& inputs_;
  const hpa::Hpa& hpa_;
  const Present& present_;
  std::vector<Part> parts_;
  Approach pod_;  // only the pod's part
  int64_t now_ = 0;
};

// For a container that the planner cannot size: its last step, or else room for its usage.
void SizeAlone(const Part& part) {
  for (const Resource resource : kResources) {
    ResourceAdvice* own = part.AdviceFor(resource);
    if (own == nullptr || !part.Scaled(resource)) continue;
    const Amount known = std::max(part.size.request[resource], part.approach.target[resource]);
    const Amount roomy = Times(own->estimate.target, 1 / part.utilization[resource]);
    const Amount least = resource == kMemory ? AmountOf(resource, own->target) : 0;
    Set(*own, resource, std::max(known > 0 ? known : roomy, least), Step::kHpaWait);
  }
}

}  // namespace

void SizeForHpa(Histories histories, const Inputs& inputs, const Present& present, bool remember,
                Advice& advice) {
  const hpa::Hpa& hpa = *inputs.context.scaling.hpa;
  advice.hpa = hpa.name;
  advice.scaling = Step::kHpaWait;
  std::vector<Part> parts;
  bool lacks_request = false;
  auto advised = advice.containers.begin();
  for (const auto& history : histories) {
    const std::string& name = history->name();
    const bool is_advised = advised != advice.containers.end() && advised->name == name;
    Part part = {history.get(), is_advised ? &*advised++ : nullptr};
    if (history->demand() == nullptr || history->retired()) continue;
    part.approach = history->demand()->record().approach;
    const model::Size* size = present.size.Find(name);
    part.size = size != nullptr ? *size : model::Size{.request = part.approach.request};
    for (const Resource resource : kResources)
      part.utilization[resource] = hpa.TargetFor(name, resource);
    if (size == nullptr && present.pods > 0) {
      SizeAlone(part);
      continue;
    }
    lacks_request |= std::ranges::any_of(
        kResources, [&](Resource r) { return part.Scaled(r) && part.size.request[r] == 0; });
    parts.push_back(part);
  }
  // The HPA itself does nothing until every container has a request.
  if (lacks_request || parts.empty()) {
    for (const Part& part : parts) SizeAlone(part);
    return;
  }

  Stepper stepper(inputs, present, std::move(parts));
  stepper.Run();
  stepper.Advise();
  if (remember) stepper.Remember();
  advice.scaling = stepper.step();
}

}  // namespace vpa::engine::guards
