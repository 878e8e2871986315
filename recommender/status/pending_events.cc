#include "recommender/status/pending_events.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "explain/explain.h"
#include "explain/units.h"

namespace vpa::recommender {
namespace {

using model::kMemory;
using model::kResources;
using model::Resource;
using policy::AmountOf;
using policy::ContainerRecommendation;

// The API server refuses a message of over 1024 bytes.
constexpr size_t kMaxMessageBytes = 1000;

// The latest that counted; null if none.
const model::KnownKill* LastKill(const model::History& history) {
  const auto kills = history.kills();
  const auto found = std::find_if(kills.rbegin(), kills.rend(),
                                  [](const auto& kill) { return kill.bumped_bytes > 0; });
  return found == kills.rend() ? nullptr : &*found;
}

Instant LastKillTime(const model::History& history) {
  const model::KnownKill* kill = LastKill(history);
  return kill != nullptr ? kill->time : kNever;
}

std::string Describe(PendingEvents::Kind kind, const ContainerRecommendation& container,
                     Resource resource, model::Amount before) {
  const explain::Resource reasons =
      *explain::ExplainContainer(container, explain::Detail::kBrief).resources[resource];
  std::string text = absl::StrCat("Container ", container.history->name(), ": ");
  if (kind == PendingEvents::kOomKill) {
    const model::KnownKill& kill = *LastKill(*container.history);
    absl::StrAppend(&text, "an OOM kill at ",
                    absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", ToTime(kill.time), absl::UTCTimeZone()),
                    " counts");
    // The adaptive policy starts from the limit instead, and its own sentence gives the amount.
    if (reasons.percentile > 0)
      absl::StrAppend(&text, " as a peak of ", explain::FormatAmount(kMemory, kill.bumped_bytes));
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

PendingEvents::Cap PendingEvents::CapOf(const policy::ResourceRecommendation& own) {
  if (own.decided_by == policy::Step::kMinAllowed) return Cap::kMin;
  // The steps from there on all lower it.
  if (own.decided_by >= policy::Step::kMaxAllowed) return Cap::kMax;
  return own.estimate.IsGrowthCapped() ? Cap::kMax : Cap::kNone;
}

bool PendingEvents::IsPending(Kind kind, const Told& told, const ContainerRecommendation& container,
                              Resource resource) {
  const auto& own = container.resources[resource];
  if (!own) return false;
  if (kind == kOomKill) {
    return resource == kMemory && LastKillTime(*container.history) > told.last_kill;
  }
  if (kind == kCap) return CapOf(*own) != Cap::kNone && CapOf(*own) != told.cap[resource];
  const model::Amount before = told.target[resource];
  return before > 0 && std::abs(AmountOf(resource, own->target) - before) >= (before + 9) / 10;
}

void PendingEvents::Note(const policy::Recommendation& recommendation) {
  due_ = {};
  for (size_t i = 0; i < recommendation.size(); ++i) {
    const auto& [history, resources] = recommendation[i];
    const uint64_t key = model::StableHash(history->name());
    const auto place = told_.begin() + static_cast<ptrdiff_t>(i);
    const auto found = std::ranges::find(place, told_.end(), key, &Told::container);
    const bool first = found == told_.end();
    if (first) {
      told_.insert(place, {.container = key, .last_kill = LastKillTime(*history)});
    } else {
      std::iter_swap(place, found);
    }
    Told& told = told_[i];
    for (const Resource resource : kResources) {
      const auto& own = resources[resource];
      const Cap cap = own ? CapOf(*own) : Cap::kNone;
      if (first || cap == Cap::kNone) told.cap[resource] = cap;
      if (!own || history->aggregate().histograms[resource].empty()) {
        told.target[resource] = 0;
      } else if (told.target[resource] == 0) {
        told.target[resource] = AmountOf(resource, own->target);
      }
      for (const Kind kind : kKinds)
        due_[kind] |= IsPending(kind, told, recommendation[i], resource);
    }
  }
  told_.resize(recommendation.size());
}

std::string PendingEvents::Tell(Kind kind, const policy::Recommendation& recommendation) {
  Note(recommendation);
  std::string message;
  int left_out = 0;
  for (size_t i = 0; i < recommendation.size(); ++i) {
    const ContainerRecommendation& container = recommendation[i];
    Told& told = told_[i];
    for (const Resource resource : kResources) {
      if (!IsPending(kind, told, container, resource)) continue;
      const std::string part = Describe(kind, container, resource, told.target[resource]);
      if (message.size() + part.size() < kMaxMessageBytes) {
        absl::StrAppend(&message, message.empty() ? "" : " ", part);
      } else {
        ++left_out;
      }
      told.target[resource] = AmountOf(resource, container.resources[resource]->target);
      if (kind == kCap) told.cap[resource] = CapOf(*container.resources[resource]);
      if (kind == kOomKill) told.last_kill = LastKillTime(*container.history);
    }
  }
  Note(recommendation);
  return left_out == 0 ? message : absl::StrCat(message, " And ", left_out, " more.");
}

}  // namespace vpa::recommender
