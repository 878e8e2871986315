#include "model/workload.h"

#include <algorithm>

#include "model/pod.h"

namespace vpa::model {
namespace {

std::string_view NameOf(const std::unique_ptr<History>& history) { return history->name(); }

bool HasExpired(const History& history, absl::Time now) {
  Instant last_seen = history.aggregate().last_sample;
  if (!history.kills().empty()) last_seen = std::max(last_seen, history.kills().back().time);
  return now - ToTime(last_seen) >= history.workload().RulesFor(history.name()).Retention();
}

}  // namespace

Workload::~Workload() {
  while (!pods_.empty()) pods_.back()->Leave(*this);
}

History* Workload::Find(std::string_view container) const {
  const auto found = std::ranges::lower_bound(histories_, container, {}, NameOf);
  return found != histories_.end() && NameOf(*found) == container ? found->get() : nullptr;
}

History& Workload::FindOrAdd(std::string_view container) {
  if (History* history = Find(container)) return *history;
  changed_ = true;
  History& history =
      **histories_.insert(std::ranges::lower_bound(histories_, container, {}, NameOf),
                          std::make_unique<History>(*this, container));
  if (on_added_) (*on_added_)(*this);
  return history;
}

void Workload::SetOverrides(std::vector<RulesOverride> overrides) {
  overrides_ = overrides.empty()
                   ? nullptr
                   : std::make_unique<std::vector<RulesOverride>>(std::move(overrides));
}

const MemoryRules& Workload::RulesFor(std::string_view container) const {
  const RulesOverride* found = overrides_ ? FindForContainer(*overrides_, container) : nullptr;
  return found != nullptr ? found->rules : options_->memory;
}

void Workload::Inherit(const Workload& donor, Source source) {
  for (const auto& theirs : donor.histories_) {
    History& ours = FindOrAdd(theirs->name());
    ours.Absorb(theirs->Copy(), source);
    ours.MarkUnsaved(theirs->kills().empty() ? History::Unsaved::kSamples
                                             : History::Unsaved::kEvent);
  }
}

std::vector<std::string> Workload::EndLoop(absl::Time now) {
  const Instant instant = ToInstant(now);
  std::vector<std::string> expired;
  std::erase_if(histories_, [&](const std::unique_ptr<History>& history) {
    history->EndLoop(running_pods_ > 0, instant);
    if (!history->retired() || !HasExpired(*history, now)) return false;
    expired.push_back(history->name());
    return true;
  });
  return expired;
}

void Workload::DropExpired(absl::Time now) {
  if (!pods_.empty()) return;
  const auto expired = [&](const auto& history) { return HasExpired(*history, now); };
  if (std::erase_if(histories_, expired) > 0) changed_ = true;
}

}  // namespace vpa::model
