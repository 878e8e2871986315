// How samples and OOM kills enter a history. history_transfer.cc has Save and Absorb.
#include "model/history.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "model/history_set.h"
#include "model/pod.h"

namespace vpa::model {
namespace {

constexpr double kCpuSampleWeight = 0.1;
// Clocks that agree this well count as right.
constexpr Nanos kClockSkew = std::chrono::minutes(10);
// However short the memory window, a kill may be reported this late.
constexpr Nanos kMinKillDelay = std::chrono::hours(1);
// A pod's status shows two kills at most, and it is evicted once.
constexpr int kKillsPerPod = 4;
constexpr size_t kKillsOfGonePods = 16;
constexpr size_t kMaxKills = 2000;

// One sample from a wrong clock must not shut out the right ones until its time comes.
bool ClockWasCorrected(Instant last, Instant time, Instant now) {
  return last > now + kClockSkew && std::chrono::abs(time - now) < kClockSkew;
}

}  // namespace

History::History(HistorySet& set, std::string_view name) : name_(name), set_(&set) {}

History::~History() = default;

std::span<const KnownKill> History::kills() const {
  if (!rare_) return {};
  return rare_->kills;
}

void History::Retire() {
  if (containers_ > 0 || retired()) return;
  absent_loops_ = kRetireAfterLoops;
  MarkUnsaved(Unsaved::kEvent);
}

void History::KeepDemand(bool keep) {
  if (keep == (demand() != nullptr)) return;
  rare().demand = keep ? std::make_unique<Demand>() : nullptr;
  set_->MarkChanged();
}

void History::MarkUnsaved(Unsaved what) {
  unsaved_ = std::max(unsaved_, what);
  set_->MarkChanged();
}

Outcome History::AddSample(Window& window, Learner::Sample sample, Instant now) {
  const Instant time = sample.time;
  Observation& observed = sample.observed;
  if (IsFarAhead(time, now)) return Outcome::kFuture;
  if (ClockWasCorrected(std::max(window.last_cpu, window.last_memory), time, now)) {
    window.last_cpu = window.last_memory = kNever;
  }
  const auto [millicores, bytes] = ToUsage(observed.usage);
  if (millicores < 0 || time <= window.last_cpu) observed.usage[kCpu] = kMissing;
  if (bytes < 0 || time <= window.last_memory) observed.usage[kMemory] = kMissing;
  observed.usage[kMemory] = std::min(observed.usage[kMemory], kMaxAmount);
  if (observed.usage[kCpu] != kMissing) {
    if (Demand* total = demand()) total->Add(sample, window.last_cpu, now);
    window.last_cpu = time;
    AddCpu(time, millicores, sample.minutes);
  }
  if (bytes >= 0 && time >= window.last_memory) {
    AddMemory(window, time, std::min(bytes, kMaxAmount), /*is_oom=*/false);
  }
  if (observed.usage == kNoReading) return Outcome::kRepeated;
  if (learner_) {
    BeforeLearning(time);
    learner_->AddSample(sample);
    MarkUnsaved(Unsaved::kSamples);
  }
  return Outcome::kCounted;
}

Outcome History::AddKill(PodKey pod, Window& window, const OomKill& kill, Instant now) {
  const auto same = [&](const KnownKill& known) { return known.pod == pod && known.id == kill.id; };
  if (std::ranges::any_of(kills(), same)) return Outcome::kRepeated;
  const Instant time = ToInstant(kill.time);
  if (IsFarAhead(time, now)) return Outcome::kFuture;
  // Only a pod's latest kills are remembered, and an eviction's event can outlast them.
  const auto later = [&](const KnownKill& known) { return known.pod == pod && known.time > time; };
  if (std::ranges::count_if(kills(), later) >= kKillsPerPod) return Outcome::kRepeated;

  // Upstream drops every kill from before the open window, even by a second. We count a late one
  // into the open window, unless the history has moved on by a whole window since.
  const MemoryRules& rules = set_->RulesFor(name_);
  const bool in_window = window.end != kNever && time >= window.end - rules.window;
  const Instant last_sample = std::min(aggregate_.last_sample, now);
  const bool stale = last_sample == kNever
                         ? kill.time < ToTime(now) - rules.Retention()
                         : time < last_sample - std::max(rules.window, kMinKillDelay);
  if (stale && !in_window) {
    Remember({pod, kill.id, time, 0});
    return Outcome::kStale;
  }

  const bool at_start =
      kill.at_start.value_or(!WasSampled(pod, window) && time > now - kMinKillDelay);
  // A share was never the container's own, so it is believed only as far as usage bears it out.
  const Amount share =
      std::min(kill.pod_share_bytes, at_start ? kMaxAmount : kUnseenSpike * window.usage_peak);
  const Amount size = std::min(std::max(kill.memory_bytes, share), kMaxAmount);
  // A kill that a resize has answered holds that size up, and asks for no more.
  const Amount base =
      kill.answered ? rules.SizeAnsweredBy(size) : std::max(size, window.usage_peak);
  if (learner_) {
    BeforeLearning(time);
    learner_->AddKill({time, base, kill.answered ? 0 : std::min(kill.limit_bytes, kMaxAmount),
                       at_start && !kill.answered, rules});
  }
  const Amount bumped = rules.Bump(base);
  AddMemory(window, time, bumped, /*is_oom=*/true);
  Remember({pod, kill.id, time, bumped});
  MarkUnsaved(Unsaved::kEvent);
  return Outcome::kCounted;
}

void History::BeforeLearning(Instant time) {
  if (set_->owner_ != nullptr) set_->owner_->BeforeLearning(time);
}

Amount History::OpenPeak() const {
  Amount peak = 0;
  ForEachWindow([&](PodKey, const Window& window) {
    if (window.end >= aggregate_.last_sample) peak = std::max(peak, window.usage_peak);
  });
  return peak;
}

bool History::WasSampled(PodKey pod, const Window& window) const {
  if (window.last_cpu != kNever || window.usage_peak > 0) return true;
  // A kill moves `last_memory` too.
  const auto moved_it = [&](const KnownKill& kill) {
    return kill.pod == pod && kill.time == window.last_memory;
  };
  return window.last_memory != kNever && std::ranges::none_of(kills(), moved_it);
}

Window History::Attach(PodKey pod) {
  ++containers_;
  if (retired()) MarkUnsaved(Unsaved::kEvent);
  absent_loops_ = 0;
  if (!rare_) return {};
  const auto waiting = std::ranges::find(rare_->waiting, pod, &PodWindow::pod);
  if (waiting == rare_->waiting.end()) return {};
  const Window window = waiting->window;
  *waiting = rare_->waiting.back();
  rare_->waiting.pop_back();
  return window;
}

void History::EndLoop(bool pods_run, Instant now) {
  if (pods_run && containers_ == 0 && !retired()) {
    ++absent_loops_;
    if (retired()) MarkUnsaved(Unsaved::kEvent);
  }
  if (!rare_) return;
  // With no pods at all, the target may be missing while its pods run on.
  const bool pods_known = !set_->pods().empty();
  std::erase_if(rare_->waiting,
                [&](const PodWindow& waiting) { return pods_known || waiting.window.end < now; });
  if (pods_known) ForgetKillsOfGonePods();
  if (rare_->waiting.empty()) rare_->waiting.shrink_to_fit();
  LearnerState& dormant = rare_->dormant;
  if (!dormant.bytes.empty() &&
      ToTime(aggregate_.last_sample) > ToTime(dormant.as_of) + set_->RulesFor(name_).Retention()) {
    std::string().swap(dormant.bytes);
  }
  if (rare_->waiting.empty() && rare_->kills.empty() && dormant.bytes.empty() && !rare_->demand) {
    rare_.reset();
  }
}

void History::AddCpu(Instant time, Amount millicores, int minutes) {
  PrepareFor(kCpu, time);
  aggregate_.histograms[kCpu].Add(BucketOf(kCpu, millicores), kCpuSampleWeight * minutes, time,
                                  HalfLife(kCpu));
  if (aggregate_.first_sample == kNever || time < aggregate_.first_sample) {
    aggregate_.first_sample = time;
  }
  aggregate_.last_sample = std::max(aggregate_.last_sample, time);
  aggregate_.sample_count += minutes;
  MarkUnsaved(Unsaved::kSamples);
  if (set_->owner_ != nullptr) set_->owner_->OnSample(*this, kCpu, millicores, /*is_oom=*/false);
}

void History::AddMemory(Window& window, Instant time, Amount bytes, bool is_oom) {
  if (set_->owner_ != nullptr) set_->owner_->OnSample(*this, kMemory, bytes, is_oom);
  window.last_memory = time;
  if (window.end == kNever) window.end = time;
  if (time >= window.end) {
    const Nanos length = set_->RulesFor(name_).window;
    window.end += ((time - window.end) / length + 1) * length;
    window.usage_peak = window.oom_peak = 0;
  } else if (bytes > window.peak()) {
    RemovePeak(window);
  } else {
    return;
  }
  (is_oom ? window.oom_peak : window.usage_peak) = bytes;
  PrepareFor(kMemory, window.end);
  AddPeak(window);
  MarkUnsaved(Unsaved::kSamples);
}

void History::AddPeak(const Window& window) {
  aggregate_.histograms[kMemory].Add(BucketOf(kMemory, window.peak()), 1, window.end,
                                     HalfLife(kMemory));
}

void History::RemovePeak(const Window& window) {
  aggregate_.histograms[kMemory].Subtract(BucketOf(kMemory, window.peak()), 1, window.end,
                                          HalfLife(kMemory));
}

// Upstream starts a fresh histogram at the first live sample and merges stored history into it,
// which trims the buckets that have decayed to nothing by then.
void History::PrepareFor(Resource resource, Instant time) {
  if (sampled_[resource]) return;
  sampled_[resource] = true;
  aggregate_.histograms[resource].AdvanceTo(time, HalfLife(resource));
}

// Within a half-life of now, a sample weighs at most twice what a current one does.
bool History::IsFarAhead(Instant time, Instant now) const {
  constexpr Nanos kLongest = std::chrono::hours(24);
  return time > now && time - now > std::min({HalfLife(kCpu), HalfLife(kMemory), kLongest});
}

void History::Remember(const KnownKill& kill) {
  std::vector<KnownKill>& kills = rare().kills;
  kills.insert(std::ranges::upper_bound(kills, kill.time, {}, &KnownKill::time), kill);
  if (std::ranges::count(kills, kill.pod, &KnownKill::pod) > kKillsPerPod) {
    kills.erase(std::ranges::find(kills, kill.pod, &KnownKill::pod));
  }
  if (kills.size() > kMaxKills) kills.erase(kills.begin());
}

void History::ForgetKillsOfGonePods() {
  std::vector<KnownKill>& kills = rare_->kills;
  if (kills.size() <= kKillsOfGonePods) return;
  absl::flat_hash_set<PodKey> live;
  for (const Pod* pod : set_->pods()) live.insert(KeyOf(pod->name()));
  const auto older_end = kills.end() - kKillsOfGonePods;
  kills.erase(std::remove_if(kills.begin(), older_end,
                             [&](const KnownKill& kill) { return !live.contains(kill.pod); }),
              older_end);
}

History::Rare& History::rare() {
  if (!rare_) rare_ = std::make_unique<Rare>();
  return *rare_;
}

Nanos History::HalfLife(Resource resource) const { return set_->options().half_life[resource]; }

}  // namespace vpa::model
