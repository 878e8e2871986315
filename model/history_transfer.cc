// How a history becomes a snapshot, and takes one in without counting anything twice.
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "model/history.h"
#include "model/history_set.h"
#include "model/pod.h"

namespace vpa::model {
namespace {

// How far a running recommender's stored copy may lag behind the samples.
constexpr Nanos kSaveLag = std::chrono::hours(1);
// Stored times are cut to whole seconds.
constexpr Nanos kStoredPrecision = std::chrono::seconds(1);

// Whether `outer` has watched all the time that `inner` has, but for the last `lag`.
bool Spans(const Aggregate& outer, const Aggregate& inner, Nanos lag) {
  if (outer.first_sample == kNever || outer.last_sample == kNever) return false;
  if (inner.first_sample == kNever || inner.last_sample == kNever) return false;
  return outer.first_sample < inner.first_sample + kStoredPrecision &&
         outer.last_sample >= std::max(inner.first_sample, inner.last_sample - lag);
}

bool Has(std::span<const KnownKill> kills, const KnownKill& kill) {
  return std::ranges::any_of(
      kills, [&](const KnownKill& other) { return other.pod == kill.pod && other.id == kill.id; });
}

}  // namespace

Snapshot History::Save(absl::Time now, size_t max_windows) const {
  Snapshot snapshot = {.aggregate = aggregate_,
                       .kills = {kills().begin(), kills().end()},
                       .absent_loops = absent_loops_};
  if (learner_) {
    snapshot.learner = {learner_->Save(), aggregate_.last_sample};
  } else if (rare_) {
    snapshot.learner = rare_->dormant;
  }
  if (demand() != nullptr) snapshot.demand = demand()->record();
  std::vector<PodWindow>& windows = snapshot.windows;
  ForEachWindow([&](PodKey pod, const Window& window) {
    if (window.end == kNever && window.last_cpu == kNever) return;
    windows.push_back({pod, window, now < ToTime(window.end)});
  });
  std::ranges::sort(windows, {},
                    [](const PodWindow& w) { return std::pair(-w.window.peak(), w.pod); });
  for (const auto& [pod, window, withheld] : windows) {
    if (!withheld) continue;
    snapshot.aggregate.histograms[kMemory].Subtract(BucketOf(kMemory, window.peak()), 1, window.end,
                                                    HalfLife(kMemory));
  }
  if (windows.size() > max_windows) windows.resize(max_windows);
  return snapshot;
}

Snapshot History::Copy() const { return Save(absl::InfiniteFuture(), SIZE_MAX); }

void History::Absorb(Snapshot snapshot, Source source) {
  set_->MarkChanged();
  for (KnownKill& kill : snapshot.kills) {
    if (Has(kills(), kill)) {
      kill.bumped_bytes = 0;  // it adds nothing
    } else {
      Remember(kill);
    }
  }
  if (containers_ == 0) absent_loops_ = std::clamp(snapshot.absent_loops, 0, kRetireAfterLoops);
  AbsorbUsage(snapshot, source);
  if (snapshot.demand && source == Source::kSamePods) {
    KeepDemand(true);
    demand()->Absorb(*snapshot.demand);
  }

  if (learner_) {
    learner_->Absorb(snapshot.learner.bytes, *this);
  } else if (!snapshot.learner.bytes.empty() && snapshot.learner.as_of >= rare().dormant.as_of) {
    rare_->dormant = std::move(snapshot.learner);
  }
}

void History::SetLearner(std::unique_ptr<Learner> learner) {
  learner_ = std::move(learner);
  learner_->Absorb(dormant_learner(), *this);
  if (rare_) std::exchange(rare_->dormant, {});
  set_->MarkChanged();
}

void History::RemoveLearner() {
  if (!learner_) return;
  rare().dormant = {learner_->Save(), aggregate_.last_sample};
  learner_.reset();
  set_->MarkChanged();
}

std::string_view History::dormant_learner() const {
  return rare_ ? std::string_view(rare_->dormant.bytes) : std::string_view();
}

void History::AbsorbUsage(Snapshot& snapshot, Source source) {
  Aggregate& other = snapshot.aggregate;
  if (source == Source::kSamePods) {
    const bool theirs_is_fuller =
        !Spans(aggregate_, other, Nanos::zero()) && Spans(other, aggregate_, kSaveLag);
    if (!theirs_is_fuller && Spans(aggregate_, other, kSaveLag)) {
      // We may lack only the open peaks of pods that the other side was following live.
      std::erase_if(snapshot.windows, [&](const PodWindow& theirs) {
        return theirs.withheld || theirs.window.end <= aggregate_.last_sample;
      });
      for (PodWindow& theirs : snapshot.windows) theirs.withheld = true;
      AbsorbWindows(snapshot.windows);
      return AddLateKills(snapshot.kills, aggregate_.last_sample);
    }
    if (theirs_is_fuller) {
      aggregate_ = {};
      ForEachWindow([&](PodKey, const Window& window) {
        if (window.end != kNever) AddPeak(window);
      });
      std::vector<KnownKill> only_ours(kills().begin(), kills().end());
      std::erase_if(only_ours, [&](const KnownKill& kill) { return Has(snapshot.kills, kill); });
      AddLateKills(only_ours, other.last_sample);
    }
  }

  for (const Resource resource : kResources) {
    aggregate_.histograms[resource].Merge(std::move(other.histograms[resource]),
                                          HalfLife(resource));
  }
  if (other.first_sample != kNever &&
      (aggregate_.first_sample == kNever || other.first_sample < aggregate_.first_sample)) {
    aggregate_.first_sample = other.first_sample;
  }
  aggregate_.last_sample = std::max(aggregate_.last_sample, other.last_sample);
  aggregate_.sample_count += other.sample_count;
  AbsorbWindows(snapshot.windows);
}

void History::AddLateKills(std::span<const KnownKill> kills, Instant since) {
  absl::flat_hash_set<PodKey> covered;
  ForEachWindow([&](PodKey pod, const Window& window) {
    if (window.oom_peak > 0) covered.insert(pod);
  });
  for (const KnownKill& kill : kills) {
    if (kill.time <= since || kill.bumped_bytes == 0 || !covered.insert(kill.pod).second) continue;
    AddPeak({.end = kill.time + set_->RulesFor(name_).window, .oom_peak = kill.bumped_bytes});
  }
}

void History::AbsorbWindows(std::span<const PodWindow> windows) {
  if (windows.empty()) return;
  absl::flat_hash_map<PodKey, Window*> own;
  ForEachWindow([&](PodKey pod, Window& window) { own[pod] = &window; });
  const Nanos length = set_->RulesFor(name_).window;
  std::vector<PodWindow> waiting;
  for (const auto& [pod, theirs, withheld] : windows) {
    if (withheld) AddPeak(theirs);
    const auto found = own.find(pod);
    if (found == own.end()) {
      waiting.push_back({pod, theirs});
      continue;
    }
    // Two windows over the same time are one, with the higher peak. Otherwise the later goes on.
    Window& ours = *found->second;
    const bool overlap = ours.end != kNever && theirs.end != kNever &&
                         std::chrono::abs(theirs.end - ours.end) < length;
    const bool take_theirs = overlap ? theirs.peak() > ours.peak() : theirs.end > ours.end;
    if (overlap) RemovePeak(take_theirs ? ours : theirs);
    Window kept = take_theirs ? theirs : ours;
    kept.last_cpu = std::max(ours.last_cpu, theirs.last_cpu);
    kept.last_memory = std::max(ours.last_memory, theirs.last_memory);
    ours = kept;
  }
  if (!waiting.empty()) rare().waiting.insert(rare().waiting.end(), waiting.begin(), waiting.end());
}

void History::ForEachWindow(absl::FunctionRef<void(PodKey, Window&)> visit) const {
  for (Pod* pod : set_->pods()) {
    for (Pod::Track& track : pod->tracks_) {
      if (track.history == this) visit(KeyOf(pod->name()), track.window);
    }
  }
  if (!rare_) return;
  for (PodWindow& waiting : rare_->waiting) visit(waiting.pod, waiting.window);
}

}  // namespace vpa::model
