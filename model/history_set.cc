#include "model/history_set.h"

#include <algorithm>

#include "model/pod.h"

namespace vpa::model {
namespace {

std::string_view NameOf(const std::unique_ptr<History>& history) { return history->name(); }

bool HasExpired(const History& history, absl::Time now) {
  Instant last_seen = history.aggregate().last_sample;
  if (!history.kills().empty()) last_seen = std::max(last_seen, history.kills().back().time);
  return now - ToTime(last_seen) >= history.set().RulesFor(history.name()).Retention();
}

}  // namespace

HistorySet::~HistorySet() {
  while (!pods_.empty()) pods_.back()->Leave(*this);
}

History* HistorySet::Find(std::string_view container) const {
  const auto found = std::ranges::lower_bound(histories_, container, {}, NameOf);
  return found != histories_.end() && NameOf(*found) == container ? found->get() : nullptr;
}

History& HistorySet::FindOrAdd(std::string_view container) {
  if (History* history = Find(container)) return *history;
  changed_ = true;
  const auto added = histories_.insert(std::ranges::lower_bound(histories_, container, {}, NameOf),
                                       std::make_unique<History>(*this, container));
  if (owner_ != nullptr) owner_->OnAdded(added - histories_.begin());
  return **added;
}

void HistorySet::SetOverrides(std::vector<RulesOverride> overrides) {
  overrides_ = overrides.empty()
                   ? nullptr
                   : std::make_unique<std::vector<RulesOverride>>(std::move(overrides));
}

const MemoryRules& HistorySet::RulesFor(std::string_view container) const {
  const RulesOverride* found = overrides_ ? FindForContainer(*overrides_, container) : nullptr;
  return found != nullptr ? found->rules : options_->memory;
}

void HistorySet::Inherit(const HistorySet& other, Source source) {
  for (const auto& theirs : other.histories_) {
    History& ours = FindOrAdd(theirs->name());
    ours.Absorb(theirs->Copy(), source);
    ours.MarkUnsaved(theirs->kills().empty() ? History::Unsaved::kSamples
                                             : History::Unsaved::kEvent);
  }
}

std::vector<std::string> HistorySet::EndLoop(absl::Time now) {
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

void HistorySet::DropExpired(absl::Time now) {
  if (!pods_.empty()) return;
  const auto expired = [&](const auto& history) { return HasExpired(*history, now); };
  if (std::erase_if(histories_, expired) > 0) changed_ = true;
}

}  // namespace vpa::model
