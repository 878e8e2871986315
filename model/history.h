// The usage history of one container name in one workload.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "model/demand.h"
#include "model/learner.h"
#include "model/observation.h"
#include "model/options.h"
#include "model/resource.h"
#include "model/snapshot.h"

namespace vpa::model {

class HistorySet;

// A container leaves the recommendation once no pod has had it for this many loops while others
// ran.
inline constexpr int kRetireAfterLoops = 100;

// What became of a sample or an OOM kill, from least to most use.
enum class Outcome : uint8_t {
  kUntracked,  // no workload follows that container
  kFuture,     // dated so far ahead that it would outweigh all history
  kRepeated,   // seen before, or older than the container's latest sample
  kStale,      // a kill from before the previous window
  kCounted,
};

// How a snapshot relates to the history that absorbs it.
enum class Source : uint8_t {
  kOtherPods,  // it has none of the same samples
  kSamePods,   // it may have, if the two cover the same time
};

// Created and fed through HistorySet and Pod.
class History {
 public:
  History(HistorySet& set, std::string_view name);
  ~History();

  const std::string& name() const { return name_; }
  const HistorySet& set() const { return *set_; }
  const Aggregate& aggregate() const { return aggregate_; }
  // Whether it has neither samples nor peaks.
  bool empty() const {
    return aggregate_.histograms[kCpu].empty() && aggregate_.histograms[kMemory].empty();
  }
  // Oldest first. Holds the latest few of each live pod, and the latest few overall.
  std::span<const KnownKill> kills() const;
  // The highest usage in the memory windows that were open at the last sample; 0 if there is none.
  Amount OpenPeak() const;
  // Retires it at once, unless some pod has it.
  void Retire();
  // Gone from the workload's pods. The history is kept a while in case it comes back.
  bool retired() const { return absent_loops_ >= kRetireAfterLoops; }

  // A copy in which the peaks of windows still open at `now` are withheld, as upstream's
  // checkpoints have it. Past `max_windows`, the smallest peaks are left out, since their pods
  // will open new windows.
  Snapshot Save(absl::Time now, size_t max_windows) const;
  // A copy with nothing withheld or left out, for another history to absorb.
  Snapshot Copy() const;
  // Adds a snapshot, counting once whatever both sides have seen.
  void Absorb(Snapshot snapshot, Source source);

  // Null unless a policy has set one. The histograms are fed the same either way.
  Learner* learner() const { return learner_.get(); }
  // `learner` starts from what an earlier one left, and from the histograms.
  void SetLearner(std::unique_ptr<Learner> learner);
  // Keeps its state, in memory and in snapshots, until the history has moved on by its retention.
  void RemoveLearner();
  // That state; or, before any SetLearner, the state that was absorbed. Empty if there is none.
  std::string_view dormant_learner() const;

  // Null unless it is kept, or was absorbed.
  Demand* demand() const { return rare_ ? rare_->demand.get() : nullptr; }
  void KeepDemand(bool keep);

  // What has happened since the last MarkSaved.
  enum class Unsaved : uint8_t { kNothing, kSamples, kEvent /* a kill or a retirement */ };
  Unsaved unsaved() const { return unsaved_; }
  void MarkSaved() { unsaved_ = Unsaved::kNothing; }
  void MarkUnsaved(Unsaved what);

 private:
  friend class Pod;
  friend class HistorySet;

  // Most histories never need these.
  struct Rare {
    std::vector<KnownKill> kills;
    // Absorbed windows whose pods have not joined yet.
    std::vector<PodWindow> waiting;
    LearnerState dormant;
    std::unique_ptr<Demand> demand;
  };

  Outcome AddSample(Window& window, Learner::Sample sample, Instant now);
  Outcome AddKill(PodKey pod, Window& window, const OomKill& kill, Instant now);
  // A container starts or stops feeding this history.
  Window Attach(PodKey pod);
  void Detach() { --containers_; }
  void EndLoop(bool pods_run, Instant now);

  void BeforeLearning(Instant time);
  void AddCpu(Instant time, Amount millicores, int minutes);
  void AddMemory(Window& window, Instant time, Amount bytes, bool is_oom);
  void AddPeak(const Window& window);
  void RemovePeak(const Window& window);
  void PrepareFor(Resource resource, Instant time);
  bool WasSampled(PodKey pod, const Window& window) const;
  bool IsFarAhead(Instant time, Instant now) const;
  void Remember(const KnownKill& kill);
  void ForgetKillsOfGonePods();
  void AbsorbUsage(Snapshot& snapshot, Source source);
  void AbsorbWindows(std::span<const PodWindow> windows);
  // For the kills of a side that is set aside: adds the peaks that no window holds, if they came
  // after `since`, the other side's last sample.
  void AddLateKills(std::span<const KnownKill> kills, Instant since);
  // Visits the windows of live containers, then the waiting ones.
  void ForEachWindow(absl::FunctionRef<void(PodKey, Window&)> visit) const;
  Rare& rare();
  Nanos HalfLife(Resource resource) const;

  std::string name_;
  HistorySet* set_;
  Aggregate aggregate_;
  std::unique_ptr<Rare> rare_;
  std::unique_ptr<Learner> learner_;
  uint32_t containers_ = 0;
  uint8_t absent_loops_ = 0;
  Unsaved unsaved_ = Unsaved::kNothing;
  PerResource<bool> sampled_ = {};
};

}  // namespace vpa::model
