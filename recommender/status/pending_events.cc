#include "recommender/status/pending_events.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "explain/explain.h"
#include "explain/units.h"
#include "policy/policy.h"

namespace vpa::recommender {
namespace {

using engine::ContainerAdvice;
using model::kMemory;
using model::kResources;
using model::Resource;

// The API server refuses a message of over 1024 bytes.
constexpr size_t kMaxMessageBytes = 1000;

std::string Describe(PendingEvents::Kind kind, const ContainerAdvice& container, Resource resource,
                     model::Amount before, policy::Kind policy) {
  const explain::Resource reasons =
      explain::ExplainResource(resource, *container.resources[resource]);
  std::string text = absl::StrCat("Container ", container.name, ": ");
  if (kind == PendingEvents::kOomKill) {
    const model::KnownKill& kill = container.last_kill;
    absl::StrAppend(&text, "an OOM kill at ",
                    absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", ToTime(kill.time), absl::UTCTimeZone()),
                    " counts");
    if (policy::Get(policy).traits().kill_is_peak) {
      absl::StrAppend(&text, " as a peak of ", explain::FormatAmount(kMemory, kill.bumped_bytes));
    }
    text += "; ";
  }
  absl::StrAppend(&text, "the ", model::kResourceNames[resource], " target ");
  if (before == 0 || before == reasons.target) {
    absl::StrAppend(&text, "is ");
  } else {
    absl::StrAppend(&text, reasons.target > before ? "rose" : "fell", " from ",
                    explain::FormatAmount(resource, before), " to ");
  }
  return absl::StrCat(text, explain::FormatAmount(resource, reasons.target), ": ",
                      explain::Sentence(resource, reasons), ".");
}

}  // namespace

PendingEvents::Cap PendingEvents::CapOf(const engine::ResourceAdvice& own) {
  const Cap cap = engine::guards::Of(own.decided_by).cap;
  if (cap == Cap::kRaises || cap == Cap::kLowers) return cap;
  return own.estimate.IsGrowthCapped() ? Cap::kLowers : Cap::kNone;
}

engine::Step PendingEvents::GuardOf(const engine::ResourceAdvice& own) {
  for (const engine::Step step : {own.decided_by, own.guard.step}) {
    if (engine::guards::Of(step).cap == Cap::kProtects) return step;
  }
  return engine::Step::kEstimate;
}

bool PendingEvents::IsPending(Kind kind, const Reported& reported, const ContainerAdvice& container,
                              Resource resource) {
  const auto& own = container.resources[resource];
  if (!own) return false;
  if (kind == kOomKill) {
    return resource == kMemory && container.last_kill.time > reported.last_kill;
  }
  if (kind == kCap) return CapOf(*own) != Cap::kNone && CapOf(*own) != reported.cap[resource];
  if (kind == kGuard) {
    return GuardOf(*own) != engine::Step::kEstimate && GuardOf(*own) != reported.guard[resource];
  }
  const model::Amount before = reported.target[resource];
  return before > 0 && std::abs(AmountOf(resource, own->target) - before) >= (before + 9) / 10;
}

void PendingEvents::Note(const engine::Advice& advice) {
  due_ = {};
  for (size_t i = 0; i < advice.containers.size(); ++i) {
    const ContainerAdvice& container = advice.containers[i];
    const uint64_t key = model::StableHash(container.name);
    const auto place = reported_.begin() + static_cast<ptrdiff_t>(i);
    const auto found = std::ranges::find(place, reported_.end(), key, &Reported::container);
    const bool first = found == reported_.end();
    if (first) {
      reported_.insert(place, {.container = key, .last_kill = container.last_kill.time});
    } else {
      std::iter_swap(place, found);
    }
    Reported& reported = reported_[i];
    for (const Resource resource : kResources) {
      const auto& own = container.resources[resource];
      const Cap cap = own ? CapOf(*own) : Cap::kNone;
      if (first || cap == Cap::kNone) reported.cap[resource] = cap;
      const engine::Step guard = own ? GuardOf(*own) : engine::Step::kEstimate;
      if (first && guard != engine::Step::kNoEvidence) reported.guard[resource] = guard;
      // A guard that comes and goes is news again only once the target has left it behind.
      if (guard == engine::Step::kEstimate && IsPending(kMove, reported, container, resource)) {
        reported.guard[resource] = guard;
      }
      if (!own || !own->measured) {
        reported.target[resource] = 0;
      } else if (reported.target[resource] == 0) {
        reported.target[resource] = AmountOf(resource, own->target);
      }
      for (const Kind kind : kKinds) due_[kind] |= IsPending(kind, reported, container, resource);
    }
  }
  reported_.resize(advice.containers.size());
}

std::string PendingEvents::TakeMessage(Kind kind, const engine::Advice& advice) {
  Note(advice);
  std::string message;
  int left_out = 0;
  for (size_t i = 0; i < advice.containers.size(); ++i) {
    const ContainerAdvice& container = advice.containers[i];
    Reported& reported = reported_[i];
    for (const Resource resource : kResources) {
      if (!IsPending(kind, reported, container, resource)) continue;
      const std::string part =
          Describe(kind, container, resource, reported.target[resource], advice.policy);
      if (message.size() + part.size() < kMaxMessageBytes) {
        absl::StrAppend(&message, message.empty() ? "" : " ", part);
      } else {
        ++left_out;
      }
      reported.target[resource] = AmountOf(resource, container.resources[resource]->target);
      if (kind == kCap) reported.cap[resource] = CapOf(*container.resources[resource]);
      if (kind == kGuard) reported.guard[resource] = GuardOf(*container.resources[resource]);
      if (kind == kOomKill) reported.last_kill = container.last_kill.time;
    }
  }
  Note(advice);
  return left_out == 0 ? message : absl::StrCat(message, " And ", left_out, " more.");
}

}  // namespace vpa::recommender
