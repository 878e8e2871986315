#include "engine/sampled_pods.h"

#include <algorithm>
#include <utility>

namespace vpa::engine {
namespace {

constexpr absl::Duration kSilence = absl::Hours(1);
constexpr absl::Duration kLongestStep = absl::Minutes(10);
constexpr absl::Duration kZero = absl::ZeroDuration();

}  // namespace

size_t SampledPods::Entry::IndexOf(std::string_view container) const {
  return std::ranges::find(own.names, container) - own.names.begin();
}

Pod& SampledPods::Touch(std::string_view pod, std::string_view container, Changed changed) {
  auto found = pods_.find(pod);
  if (found == pods_.end()) found = pods_.try_emplace(std::string(pod), pod).first;
  Entry& entry = found->second;
  const size_t index = entry.IndexOf(container);
  if (index == entry.timings.size()) {
    entry.own.names.emplace_back(container);
    entry.timings.emplace_back();
    changed(entry);
  }
  entry.timings[index].heard = elapsed_;
  return entry;
}

void SampledPods::ForEach(Changed visit) {
  for (auto& [name, entry] : pods_) visit(entry);
}

void SampledPods::AdvanceTo(absl::Time time) {
  if (time != latest_)
    elapsed_ += std::clamp(time - std::exchange(latest_, time), kZero, kLongestStep);
}

void SampledPods::ForgetSilent(Changed changed) {
  for (auto next = pods_.begin(); next != pods_.end();) {
    Entry& entry = next->second;
    const size_t before = entry.timings.size();
    for (auto i = static_cast<ptrdiff_t>(before) - 1; i >= 0; --i) {
      if (elapsed_ - entry.timings[i].heard <= kSilence) continue;
      entry.timings.erase(entry.timings.begin() + i);
      entry.own.names.erase(entry.own.names.begin() + i);
    }
    if (entry.timings.size() != before) changed(entry);
    next = entry.timings.empty() ? pods_.erase(next) : std::next(next);
  }
}

void SampledPods::ForgetIf(absl::FunctionRef<bool(const Pod&)> ended) {
  std::erase_if(pods_, [&](const auto& entry) { return ended(entry.second); });
}

absl::Duration SampledPods::Cover(Pod& pod, std::string_view container, absl::Time time,
                                  absl::Duration spacing) {
  auto& entry = static_cast<Entry&>(pod);
  Timing& timing = entry.timings[entry.IndexOf(container)];
  if (spacing_ == kZero) spacing_ = spacing;
  if (timing.last_sample != absl::InfinitePast()) {
    // The shorter of two gaps in a row, so that the sample after an outage is an ordinary one.
    const absl::Duration gap = time - timing.last_sample;
    const absl::Duration before = timing.gap != kZero ? timing.gap : spacing_;
    spacing_ = std::min({gap, before != kZero ? before : gap, std::max(absl::Hours(1), spacing)});
    timing.gap = gap;
  }
  timing.last_sample = time;
  return spacing_ != kZero ? spacing_ : absl::Minutes(1);
}

}  // namespace vpa::engine
