#include "engine/guards/hpa.h"

#include <algorithm>
#include <vector>

namespace vpa::engine::guards {

using model::Amount;
using model::kCpu;
using model::kResources;
using model::Resource;

void SetAsideScaledCpu(const hpa::Hpa& hpa, std::string_view container, Draft& draft) {
  std::optional<Sizing>& own = draft.resources[kCpu];
  if (!own || hpa.TargetFor(container, kCpu) == 0) return;
  own->lower = own->target = own->upper = own->least = 0;
  own->classic.reset();
  draft.evidence.cpu.busy = 0;
}

void KeepForUnknownHpa(Histories histories, const Inputs& inputs, const Present& present,
                       Advice& advice) {
  const bool unreadable = inputs.context.scaling.unreadable;
  if (unreadable) advice.scaling = Step::kHpaUnknown;
  auto history = histories.begin();
  for (ContainerAdvice& container : advice.containers) {
    while ((*history)->name() != container.name) ++history;
    const model::Demand* demand = (*history)->demand();
    const model::Approach last = demand != nullptr ? demand->record().approach : model::Approach();
    const model::Size* size = present.size.Find(container.name);
    for (const Resource resource : kResources) {
      std::optional<ResourceAdvice>& own = container.resources[resource];
      const kube::Quantity request =
          QuantityOf(resource, (size != nullptr ? size->request : last.request)[resource]);
      if (!own || (!unreadable && last.target[resource] == 0) || own->target >= request) continue;
      own->target = own->uncapped_target = request;
      own->upper = std::max(own->upper, request);
      own->decided_by = Step::kHpaUnknown;
      own->guard = {Step::kHpaUnknown, AmountOf(resource, request)};
    }
  }
}

void RespectHpa(const hpa::Hpa& hpa, std::string_view container, int32_t pods, Draft& draft) {
  for (const Resource resource : kResources) {
    std::optional<Sizing>& own = draft.resources[resource];
    const double utilization = hpa.TargetFor(container, resource);
    if (!own || utilization == 0) continue;
    const Amount request = draft.size().request[resource];
    const Amount roomy = Times(own->target, 1 / utilization);
    if (pods >= hpa.max && roomy > request) {
      own->Raise(Step::kHpaMax, roomy, roomy);
    } else {
      const Amount least = request > 0 ? std::min(roomy, request) : roomy;
      own->Raise(Step::kHpaFit, least, least);
    }
  }
}

std::optional<hpa::Outlook> LookAhead(
    Histories histories, const hpa::Hpa& hpa, const Present& present,
    absl::FunctionRef<model::Usage(std::string_view container)> target_of,
    absl::Duration start_up) {
  std::vector<hpa::Container> pod;
  hpa::Sizes today;
  hpa::Sizes next;
  hpa::Sizes goal;
  for (const auto& history : histories) {
    const model::Demand* demand = history->demand();
    const model::Size* size = present.size.Find(history->name());
    if (demand == nullptr || history->retired() || (present.pods > 0 && size == nullptr)) continue;
    const model::Approach& approach = demand->record().approach;
    pod.push_back({history->name(), demand});
    today.push_back(size != nullptr ? size->request : approach.request);
    next.push_back(target_of(history->name()));
    goal.emplace_back();
    for (const Resource resource : kResources) {
      if (today.back()[resource] == 0 && hpa.TargetFor(history->name(), resource) > 0) return {};
      Amount& target = next.back()[resource];
      if (target < 0) target = today.back()[resource];
      const bool goes_on = approach.goal[resource] != approach.target[resource];
      goal.back()[resource] = goes_on ? approach.goal[resource] : target;
    }
  }
  const hpa::Load load(hpa, pod);
  if (load.empty()) return std::nullopt;
  return hpa::LookAhead(load, today, next, goal, start_up);
}

}  // namespace vpa::engine::guards
