// One sized workload. Every front end holds these, and only feeds them and reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "engine/advice.h"
#include "engine/advise.h"
#include "engine/context.h"
#include "engine/pod.h"
#include "engine/sampled_pods.h"
#include "engine/settings.h"
#include "hpa/outlook.h"
#include "model/history_set.h"

namespace vpa::engine {

class Workload;

// Follows how usage compares with the last advice. Targets are uncapped, and 0 if there is none.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void OnSample(const Workload& workload, model::Resource resource, model::Amount usage,
                        model::Amount target, bool is_oom) = 0;
  virtual void OnTarget(const Workload& workload, model::Resource resource, model::Amount before,
                        model::Amount after) = 0;
};

// Owns the histories, settings, context, last advice and save state. It has no I/O, clock or
// thread: time is an argument.
class Workload : private model::HistorySet::Owner {
 public:
  // The arguments must outlive it. It starts with default settings and an empty context.
  explicit Workload(const Options& options, Observer* observer = nullptr);
  ~Workload() override;

  // --- Configure. Both take effect at once, and keep all history.

  // Workloads may share their settings.
  void Configure(std::shared_ptr<const Settings> settings);
  void Configure(Settings settings) {
    Configure(std::make_shared<const Settings>(std::move(settings)));
  }
  // Each leaves the others' parts as they are.
  void SetContext(Context context);
  void SetQuotas(Context::Quotas quotas);
  // The total demand is learnt from then on, until there has been no HPA for a day.
  void SetScaling(const Context::Scaling& next);
  const Context::Scaling& scaling() const;
  // The memory request that the owner gave a container, by PodSize::KeyOf; 0 if there is none.
  void SetGivenMemory(absl::FunctionRef<model::Amount(model::PodSize::Key)> given);
  // Whether it may have gained a container, or a use for that, since the last call.
  bool wants_given_memory() const { return guarded_ && !has_given_memory_; }
  const Settings& settings() const { return *settings_; }
  bool has_context() const { return context_ && !context_->containers.empty(); }
  policy::Risk risk() const { return settings_->RiskUnder(options_); }
  bool guarded() const { return guarded_; }
  policy::Kind policy() const { return settings_->KindUnder(options_); }

  // --- Observe.

  // For a pod whose life the caller knows. Its samples and kills go to the pod, and reach every
  // workload that has it. Add it again when its containers change.
  void AddPod(Pod& pod);
  void RemovePod(Pod& pod) { pod.Leave(histories_); }

  // For a pod that is known only by its samples: notes that the container is alive, and returns the
  // pod to feed, which is valid until the next tick. See SampledPods for when it ends.
  Pod& Observe(std::string_view pod, std::string_view container);
  // The same for stored usage, oldest first. Feeds the sample as the service would have seen it,
  // with its kills, and returns the time that it stands for. `size` is the container's then, and
  // `spacing` the distance between samples, if those are known.
  absl::Duration ObservePast(std::string_view pod, std::string_view container, absl::Time time,
                             const model::Observation& observed, const model::Size& size = {},
                             absl::Duration spacing = {});
  void ForgetSampledPodsIf(absl::FunctionRef<bool(const Pod&)> ended) {
    sampled_pods().ForgetIf(ended);
  }
  bool HasSampledPod(std::string_view pod) const { return sampled_ && sampled_->pods.Has(pod); }
  size_t CountSampledPods() const { return sampled_ ? sampled_->pods.size() : 0; }
  void ForEachSampledPod(absl::FunctionRef<void(const Pod&)> visit) const;

  // --- Restore.

  // Refuses a snapshot dated so far ahead that no real sample would carry any weight beside it.
  absl::Status CheckDates(std::string_view container, const model::Snapshot& snapshot,
                          absl::Time now) const;
  // Takes in a container's stored history, unless CheckDates refuses it. What the workload has seen
  // too counts once.
  absl::Status Restore(std::string_view container, model::Snapshot snapshot, absl::Time now);
  // Has a container advised on, though it may have neither a pod nor a history.
  void AddContainer(std::string_view container) { histories_.FindOrAdd(container); }
  // Takes in a history of the same pods from another source, if that reaches further back.
  void Backfill(const model::History& past);
  // Copies in all of another workload's history.
  void Inherit(const Workload& other, model::Source source);

  // --- Tick.

  // Call once per loop. Forgets silent pods, retires the containers that have left, and makes saves
  // due. Returns the containers whose history has now expired.
  std::vector<std::string> Tick(absl::Time now);
  // Call after all of ObservePast's samples of one time. Ticks at the latest sample, but at most
  // once a minute.
  void TickPast();
  // For a workload that has no pods and is not ticked: drops the histories that have expired.
  void DropExpired(absl::Time now);

  // --- Read.

  // Covers every container that is neither retired nor switched off, even one with no samples.
  Advice Advise() const { return Preview(*settings_); }
  // What other settings would give from now on.
  Advice Preview(const Settings& settings) const;
  // See engine::Review.
  Advice Review(const Settings& settings, const Targets& targets, bool sized_for_hpa) const;
  // What its HPA would have made of the past demand with those targets; see guards::LookAhead.
  std::optional<hpa::Outlook> LookAhead(const Targets& targets, absl::Duration start_up) const;
  // If anything has happened since the last call: advises, and keeps the targets as the last
  // advice.
  std::optional<Advice> UpdateAdvice();
  // Makes the next UpdateAdvice advise.
  void MarkChanged() { histories_.MarkChanged(); }
  bool has_advised() const { return has_advised_; }

  // Sorted by name; retired ones too.
  std::span<const std::unique_ptr<model::History>> histories() const {
    return histories_.histories();
  }
  // Null if there is none.
  const model::History* Find(std::string_view container) const {
    return histories_.Find(container);
  }
  // Each is an engine::Pod.
  std::span<model::Pod* const> pods() const { return histories_.pods(); }
  bool has_running_pods() const { return histories_.has_running_pods(); }

  // --- Save. Each `history` is one of ours.

  // Urgent if a crash now would forget an OOM kill, or lower the last advice's memory target.
  enum class SaveNeed : uint8_t { kNone, kPeriodic, kUrgent };
  SaveNeed NeedOf(const model::History& history) const;
  // Periodic saves come every so many ticks. Consecutive slots spread them evenly.
  void ScheduleSaves(absl::Duration save_interval, absl::Duration tick_interval, uint32_t slot);
  // From 1, for the next tick.
  int32_t ticks_until_save() const { return ticks_until_save_; }
  bool tick_made_saves_due() const { return ticks_until_save_ == ticks_between_saves_; }
  void MakeSavesDue();

  // Call when a history is encoded for saving. Pass the result to SaveFailed if that fails.
  struct SaveAttempt {
    model::History::Unsaved unsaved;
    model::Amount saved_memory_target;
  };
  SaveAttempt BeginSave(const model::History& history);
  void SaveFailed(const model::History& history, const SaveAttempt& attempt);
  // The history is stored nowhere, however idle it is.
  void StoredCopyLost(const model::History& history);

 private:
  // What goes with one history.
  struct Container {
    model::History* history;
    model::Usage target = {};               // uncapped, of the last advice; 0 if none
    model::Amount saved_memory_target = 0;  // what the stored copy gives
    bool left_out = false;                  // of the last advice
    bool save_due = false;
  };
  struct Sampled {
    SampledPods pods;
    absl::Duration next_tick;  // for TickPast, by `pods.elapsed()`
  };

  void OnAdded(size_t index) override;
  void OnSample(const model::History& history, model::Resource resource, model::Amount amount,
                bool is_oom) override;
  void BeforeLearning(Instant time) override;

  guards::Inputs InputsUnder(const Settings& settings) const;
  bool FollowsSidecars() const;
  // Call when the containers that are followed may have changed.
  void AddPodsAgain();
  void LearnDemand(bool learn);
  bool HasOutlivedHpa() const;
  // Call when the set may have dropped histories.
  void DropContainers();
  size_t IndexOf(const model::History& history) const;
  SampledPods& sampled_pods();

  const Options& options_;
  Observer* const observer_;
  std::shared_ptr<const Settings> settings_;
  std::unique_ptr<Context> context_;
  model::HistorySet histories_;
  std::vector<Container> containers_;  // in the order of the histories
  std::unique_ptr<Sampled> sampled_;   // null in a cluster
  int32_t ticks_between_saves_ = 1;
  int32_t ticks_until_save_ = 1;
  // Resizes are decided as the samples' time passes, however often anyone asks for advice. This is
  // the latest minute that a sample was of, and whether any has come since the last decision.
  int32_t sample_minute_ = INT32_MIN;
  bool unsettled_ = true;
  bool guarded_ = false;
  bool learns_demand_ = false;
  // Bit fields, so that a Vpa stays within 384 bytes.
  bool has_advised_ : 1 = false;
  bool has_given_memory_ : 1 = false;
};

}  // namespace vpa::engine
