#include "overview/overview.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "engine/guards/guards.h"

namespace vpa::overview {
namespace {

using engine::Step;
using model::kResources;
using model::Resource;

std::optional<double> ChangeTo(std::optional<model::Amount> wanted,
                               std::optional<model::Amount> request) {
  if (!wanted || !request || *request == 0) return std::nullopt;
  return static_cast<double>(*wanted - *request) / static_cast<double>(*request);
}

// The largest change of either resource: infinite if one has a target and no request at all.
double Growth(const Container& container) {
  double growth = -1;
  for (const Sizing& own : container.resources) {
    if (own.request == 0 && own.target() > 0) return std::numeric_limits<double>::infinity();
    growth = std::max(growth, own.SafeChange().value_or(-1));
  }
  return growth;
}

double Urgency(const Entry& entry) {
  if (IsRisk(entry.verdict)) return Growth(*entry.container);
  return entry.verdict == Verdict::kCanShrink ? SpareWeight(*entry.container) : 0;
}

}  // namespace

std::optional<double> Sizing::Change() const { return ChangeTo(target(), request); }

std::optional<double> Sizing::SafeChange() const { return ChangeTo(safe_target(), request); }

std::string_view NameOf(Verdict verdict) {
  constexpr std::string_view kNames[] = {"oom_killed", "needs_more", "can_shrink", "fits",
                                         "unknown"};
  return kNames[static_cast<int>(verdict)];
}

const explain::Resource* Container::ReasonsFor(Resource resource) const {
  if (!reasons) return nullptr;
  const std::optional<explain::Resource>& own = reasons->resources[resource];
  return own ? &*own : nullptr;
}

bool Container::IsExplained(Resource resource) const {
  const explain::Resource* own = ReasonsFor(resource);
  return own != nullptr && own->target == resources[resource].target();
}

engine::Step Container::GuardOf(Resource resource) const {
  const Sizing& own = resources[resource];
  if (own.safe) return own.safe->step;
  if (own.higher_limit > 0) return resource == model::kCpu ? Step::kCpuLimit : Step::kOomKill;
  if (own.scaling != Step::kEstimate) return own.scaling;
  if (!IsExplained(resource)) return Step::kEstimate;
  const explain::Resource& why = *ReasonsFor(resource);
  return engine::guards::Of(why.decided_by).label.empty() ? why.guard.step : why.decided_by;
}

std::optional<double> Container::Confidence() const {
  std::optional<double> least;
  for (const Resource resource : kResources) {
    if (const explain::Resource* own = ReasonsFor(resource)) {
      least = std::min(least.value_or(own->confidence), own->confidence);
    }
  }
  return least;
}

bool Container::IsUnmeasured() const {
  if (std::ranges::none_of(resources, [](const Sizing& own) { return !!own.target(); }))
    return false;
  if (reasons) {
    return std::ranges::none_of(reasons->resources,
                                [](const auto& own) { return own && own->usage > 0; });
  }
  // With no history at hand, bounds that leave no room at all are the sign.
  return std::ranges::all_of(resources, [](const Sizing& own) {
    return own.lower == own.target() && own.upper == own.target();
  });
}

void Container::NoteKill(absl::Time time) {
  const auto place = std::ranges::lower_bound(kills, time);
  if (place == kills.end() || *place != time) kills.insert(place, time);
}

void Container::SetReasons(explain::Container own) {
  for (const explain::Kill& kill : own.kills) NoteKill(kill.time);
  reasons = std::move(own);
}

Verdict Container::Judge(absl::Time now) const {
  if (!kills.empty() && now - kills.back() < kRecentKill) return Verdict::kOomKilled;
  if (IsUnmeasured()) return Verdict::kUnknown;
  const auto guarded_by = [&](auto... steps) {
    return std::ranges::any_of(kResources,
                               [&](Resource r) { return ((GuardOf(r) == steps) || ...); });
  };
  // No target may show what these lack.
  if (std::ranges::any_of(resources, [](const Sizing& own) { return own.higher_limit > 0; }) ||
      guarded_by(Step::kQuota, Step::kHpaMax, Step::kHpaStarved)) {
    return Verdict::kNeedsMore;
  }
  // Larger pods are then fewer.
  if (guarded_by(Step::kHpaCost)) return Verdict::kCanShrink;
  if (Growth(*this) > kTolerance) return Verdict::kNeedsMore;
  if (guarded_by(Step::kNoEvidence, Step::kHpaWait, Step::kHpaUnknown)) return Verdict::kUnknown;
  Verdict verdict = Verdict::kUnknown;
  for (const Sizing& own : resources) {
    if (const std::optional<double> change = own.SafeChange()) {
      verdict = std::min(verdict, *change < -kTolerance ? Verdict::kCanShrink : Verdict::kFits);
    }
  }
  return verdict;
}

Container& Workload::FindOrAdd(std::string_view container) {
  const auto place = std::ranges::lower_bound(containers, container, {}, &Container::name);
  if (place != containers.end() && place->name == container) return *place;
  return *containers.insert(place, {.name = std::string(container)});
}

void Overview::NoteGap(std::string_view what, const absl::Status& why) {
  if (!why.ok()) gaps.push_back(absl::StrCat(what, ": ", why.message()));
}

void Totals::Add(const Container& container) {
  if (container.IsUnmeasured()) return;
  for (const Resource resource : kResources) {
    const Sizing& own = container.resources[resource];
    std::optional<model::Amount> target = own.safe_target();
    // One that is not sized comes and goes with its pod.
    if (!target && container.replica_factor != 1) target = own.request;
    if (!own.request || !target) continue;
    const double requested = model::InUnits(resource, own.counted_requests);
    const double recommended = model::InUnits(resource, *target) *
                               static_cast<double>(container.counted_pods) *
                               container.replica_factor;
    Total& total = resources[resource];
    total.requested += requested;
    total.recommended += recommended;
    total.spare += std::max(requested - recommended, 0.0);
    total.shortage += std::max(recommended - requested, 0.0);
    total.known = true;
  }
}

void Totals::Add(const Workload& workload) {
  for (const Container& container : workload.containers) Add(container);
}

Totals TotalsOf(const Overview& overview) {
  Totals totals;
  for (const Workload& workload : overview.workloads) totals.Add(workload);
  return totals;
}

std::vector<Entry> Rank(const Overview& overview) {
  std::vector<Entry> entries;
  for (const Workload& workload : overview.workloads) {
    if (workload.containers.empty()) entries.push_back({&workload, nullptr, Verdict::kUnknown});
    for (const Container& container : workload.containers) {
      entries.push_back({&workload, &container, container.Judge(overview.now)});
    }
  }
  std::ranges::stable_sort(
      entries, {}, [](const Entry& entry) { return std::pair(entry.verdict, -Urgency(entry)); });
  return entries;
}

}  // namespace vpa::overview
