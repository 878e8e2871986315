#include "engine/workload.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "engine/guards/hpa.h"
#include "policy/policy.h"

namespace vpa::engine {
namespace {

using model::History;
using model::kMemory;
using Unsaved = History::Unsaved;

// 0 for what is not advised on.
model::Usage UncappedTargets(const ContainerAdvice* container) {
  model::Usage targets = {};
  for (const model::Resource resource : model::kResources) {
    if (container == nullptr) break;
    const std::optional<ResourceAdvice>& own = container->resources[resource];
    if (own) targets[resource] = AmountOf(resource, own->uncapped_target);
  }
  return targets;
}

}  // namespace

Workload::Workload(const Options& options, Observer* observer)
    : options_(options), observer_(observer), histories_(options.model, this) {
  static const auto kDefaults = std::make_shared<const Settings>();
  settings_ = kDefaults;
  guarded_ = settings_->GuardedUnder(options_);
}

Workload::~Workload() = default;

void Workload::Configure(std::shared_ptr<const Settings> settings) {
  const bool followed_sidecars = FollowsSidecars();
  std::swap(settings_, settings);
  guarded_ = settings_->GuardedUnder(options_);
  has_given_memory_ = false;
  histories_.SetOverrides(settings_->memory_rules);
  PreparePolicy(histories(), options_, *settings_);
  MarkChanged();
  if (followed_sidecars != FollowsSidecars() || settings->sidecars != settings_->sidecars)
    AddPodsAgain();
}

void Workload::AddPodsAgain() {
  std::vector<Pod*> all;
  if (sampled_) {
    sampled_->pods.ForEach([&](Pod& pod) { all.push_back(&pod); });
  } else {
    for (model::Pod* pod : pods()) all.push_back(static_cast<Pod*>(pod));
  }
  for (Pod* pod : all) AddPod(*pod);
  // A sidecar that is no longer followed leaves the advice at once.
  for (const Pod* pod : all) {
    for (const std::string& name : pod->containers->names) {
      if (History* history = histories_.Find(name)) history->Retire();
    }
  }
}

void Workload::SetContext(Context context) {
  if (context_)
    std::tie(context.quotas, context.scaling) = std::tie(context_->quotas, context_->scaling);
  if (context_ && *context_ == context) return;
  context_ = std::make_unique<Context>(std::move(context));
  MarkChanged();
}

void Workload::SetQuotas(Context::Quotas quotas) {
  if (context_ ? context_->quotas == quotas : quotas.all.empty()) return;
  if (!context_) context_ = std::make_unique<Context>();
  context_->quotas = std::move(quotas);
  MarkChanged();
}

const Context::Scaling& Workload::scaling() const {
  return InputsUnder(*settings_).context.scaling;
}

void Workload::SetScaling(const Context::Scaling& next) {
  const bool depends = next.hpa && next.hpa->DependsOnRequests();
  const auto& [hpa, unreadable] = scaling();
  if (unreadable == next.unreadable && (hpa && depends ? *hpa == *next.hpa : !hpa && !depends))
    return;
  if (!context_) context_ = std::make_unique<Context>();
  context_->scaling = {depends ? next.hpa : nullptr, next.unreadable};
  if (depends) LearnDemand(true);
  MarkChanged();
}

void Workload::LearnDemand(bool learn) {
  if (std::exchange(learns_demand_, learn) == learn) return;
  for (const auto& history : histories()) history->KeepDemand(learn);
  AddPodsAgain();
}

bool Workload::HasOutlivedHpa() const {
  if (scaling().hpa || scaling().unreadable) return false;
  int64_t now = 0;
  int64_t scaled = 0;
  for (const auto& history : histories()) {
    now = std::max(now, history->demand()->record().minute);
    scaled = std::max(scaled, history->demand()->record().approach.scaled);
  }
  return now - scaled > guards::kMinutesToForgetHpa;
}

void Workload::SetGivenMemory(absl::FunctionRef<model::Amount(model::PodSize::Key)> given) {
  if (!guarded_) return;
  has_given_memory_ = true;
  for (const auto& history : histories()) {
    const model::Amount bytes = given(model::PodSize::KeyOf(history->name()));
    if (bytes > 0 && std::exchange(policy::MemoOf(*history)->given_memory, bytes) != bytes) {
      MarkChanged();
    }
  }
}

bool Workload::FollowsSidecars() const {
  return learns_demand_ || settings_->SizesSidecarsUnder(options_);
}

void Workload::AddPod(Pod& pod) {
  if (FollowsSidecars()) {
    const std::vector<std::string>& names = pod.containers->names;
    pod.Join(histories_, names);
    for (size_t i = 0; learns_demand_ && i < names.size(); ++i) {
      const bool sidecar = i >= pod.containers->WithoutSidecars().size() ||
                           std::ranges::count(settings_->sidecars, names[i]) > 0;
      histories_.Find(names[i])->demand()->approach().sidecar = sidecar ? 1 : 0;
    }
    return;
  }
  if (settings_->sidecars.empty()) return pod.Join(histories_, pod.containers->WithoutSidecars());
  std::vector<std::string> names;
  for (const std::string& name : pod.containers->WithoutSidecars()) {
    if (std::ranges::count(settings_->sidecars, name) == 0) names.push_back(name);
  }
  pod.Join(histories_, names);
}

SampledPods& Workload::sampled_pods() {
  if (!sampled_) sampled_ = std::make_unique<Sampled>();
  return sampled_->pods;
}

Pod& Workload::Observe(std::string_view pod, std::string_view container) {
  return sampled_pods().Touch(pod, container, [&](Pod& changed) { AddPod(changed); });
}

absl::Duration Workload::ObservePast(std::string_view pod, std::string_view container,
                                     absl::Time time, const model::Observation& observed,
                                     const model::Size& size, absl::Duration spacing) {
  sampled_pods().AdvanceTo(time);
  Pod& own = Observe(pod, container);
  const absl::Duration covered = sampled_->pods.Cover(own, container, time, spacing);
  const auto minutes = static_cast<int>(absl::ToInt64Minutes(covered + absl::Seconds(30)));
  if ((guarded_ || learns_demand_) && size != model::Size()) own.SetSize(container, size);
  own.AddSample(container, time, observed, time, std::max(1, minutes));
  if (observed.oom_kills > 0) {
    own.AddKill(container, {time, model::KillId(time), size.request[kMemory], size.limit[kMemory]},
                time);
  }
  return covered;
}

void Workload::ForEachSampledPod(absl::FunctionRef<void(const Pod&)> visit) const {
  if (sampled_) sampled_->pods.ForEach(visit);
}

absl::Status Workload::CheckDates(std::string_view container, const model::Snapshot& snapshot,
                                  absl::Time now) const {
  const model::MemoryRules& rules = histories_.RulesFor(container);
  for (const model::Resource resource : model::kResources) {
    Instant dated = snapshot.aggregate.histograms[resource].reference();
    if (resource == model::kMemory) {  // these can go into the histogram too
      for (const model::PodWindow& pod : snapshot.windows) dated = std::max(dated, pod.window.end);
      for (const model::KnownKill& kill : snapshot.kills) dated = std::max(dated, kill.time);
    }
    const absl::Time reference = ToTime(dated);
    // A sound reference is at most half a half-life past the end of a window. The week allows
    // for settings that have been shortened since.
    const absl::Time latest = now +
                              absl::FromChrono(rules.window + options_.model.half_life[resource]) +
                              absl::Hours(24 * 7);
    if (reference > latest) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "its %s histogram is dated %s, in the future", model::kResourceNames[resource],
          absl::FormatTime("%Y-%m-%d", reference, absl::UTCTimeZone())));
    }
  }
  return absl::OkStatus();
}

absl::Status Workload::Restore(std::string_view container, model::Snapshot snapshot,
                               absl::Time now) {
  RETURN_IF_ERROR(CheckDates(container, snapshot, now));
  if (snapshot.demand) LearnDemand(true);
  History& history = histories_.FindOrAdd(container);
  const bool only_stored = history.empty();
  history.Absorb(std::move(snapshot), model::Source::kSamePods);
  has_given_memory_ = false;
  if (only_stored) {
    containers_[IndexOf(history)].saved_memory_target =
        UncappedTargets(Advise().Find(container))[kMemory];
  }
  return absl::OkStatus();
}

void Workload::Backfill(const History& past) {
  if (past.demand() != nullptr) LearnDemand(true);
  History& own = histories_.FindOrAdd(past.name());
  const Instant first = own.aggregate().first_sample;
  if (first != kNever && first <= past.aggregate().first_sample) return;
  own.Absorb(past.Copy(), model::Source::kSamePods);
  own.MarkUnsaved(Unsaved::kEvent);
  has_given_memory_ = false;
}

void Workload::Inherit(const Workload& other, model::Source source) {
  histories_.Inherit(other.histories_, source);
  has_given_memory_ = false;
}

std::vector<std::string> Workload::Tick(absl::Time now) {
  if (sampled_) {
    sampled_->pods.AdvanceTo(now);
    sampled_->pods.ForgetSilent([&](Pod& changed) { AddPod(changed); });
  }
  if (learns_demand_ && HasOutlivedHpa()) LearnDemand(false);
  std::vector<std::string> expired = histories_.EndLoop(now);
  if (!expired.empty()) DropContainers();
  if (--ticks_until_save_ == 0) {
    ticks_until_save_ = ticks_between_saves_;
    MakeSavesDue();
  }
  return expired;
}

void Workload::TickPast() {
  if (!sampled_) return;
  if (sampled_->pods.elapsed() < sampled_->next_tick) return;
  sampled_->next_tick = sampled_->pods.elapsed() + absl::Minutes(1);
  Tick(sampled_->pods.latest());
}

void Workload::DropExpired(absl::Time now) {
  histories_.DropExpired(now);
  DropContainers();
}

void Workload::DropContainers() {
  auto kept = histories().begin();
  std::erase_if(containers_, [&](const Container& container) {
    const bool gone = kept == histories().end() || kept->get() != container.history;
    if (!gone) ++kept;
    return gone;
  });
}

guards::Inputs Workload::InputsUnder(const Settings& settings) const {
  static const Context kEmpty;
  return {options_, settings, context_ ? *context_ : kEmpty};
}

Advice Workload::Preview(const Settings& settings) const {
  return engine::Advise(histories(), InputsUnder(settings));
}

Advice Workload::Review(const Settings& settings, const Targets& targets,
                        bool sized_for_hpa) const {
  return engine::Review(histories(), InputsUnder(settings), targets, sized_for_hpa);
}

std::optional<hpa::Outlook> Workload::LookAhead(const Targets& targets,
                                                absl::Duration start_up) const {
  if (!scaling().hpa) return std::nullopt;
  const auto target_of = [&](std::string_view container) {
    const auto found = targets.find(container);
    return found != targets.end() ? found->second : model::kNoReading;
  };
  return guards::LookAhead(histories(), *scaling().hpa, Present::Of(histories()), target_of,
                           start_up);
}

void Workload::BeforeLearning(Instant time) {
  const auto minute = static_cast<int32_t>(
      std::chrono::floor<std::chrono::minutes>(time).time_since_epoch().count());
  if (unsettled_ && minute > sample_minute_) Settle(histories(), InputsUnder(*settings_));
  sample_minute_ = std::max(sample_minute_, minute);
  unsettled_ = true;
}

std::optional<Advice> Workload::UpdateAdvice() {
  if (!histories_.TakeChanged()) return std::nullopt;
  Advice advice = engine::Advise(histories(), InputsUnder(*settings_), Remember::kYes);
  unsettled_ = false;
  for (Container& container : containers_) {
    const ContainerAdvice* own = advice.Find(container.history->name());
    const model::Usage before = std::exchange(container.target, UncappedTargets(own));
    container.left_out = own == nullptr;
    for (const model::Resource resource : model::kResources) {
      if (observer_ == nullptr || own == nullptr || !own->resources[resource]) continue;
      observer_->OnTarget(*this, resource, before[resource], container.target[resource]);
    }
  }
  has_advised_ = true;
  return advice;
}

void Workload::OnAdded(size_t index) {
  containers_.insert(containers_.begin() + static_cast<ptrdiff_t>(index),
                     {histories()[index].get()});
  histories()[index]->KeepDemand(learns_demand_);
  has_given_memory_ = false;
  PreparePolicy(histories().subspan(index, 1), options_, *settings_);
}

void Workload::OnSample(const History& history, model::Resource resource, model::Amount amount,
                        bool is_oom) {
  if (observer_ == nullptr) return;
  const Container& container = containers_[IndexOf(history)];
  if (container.left_out) return;
  observer_->OnSample(*this, resource, amount, container.target[resource], is_oom);
}

size_t Workload::IndexOf(const History& history) const {
  return std::ranges::find(containers_, &history, &Container::history) - containers_.begin();
}

Workload::SaveNeed Workload::NeedOf(const History& history) const {
  if (history.unsaved() == Unsaved::kNothing) return SaveNeed::kNone;
  const Container& own = containers_[IndexOf(history)];
  if (history.unsaved() == Unsaved::kEvent || own.target[kMemory] > own.saved_memory_target) {
    return SaveNeed::kUrgent;
  }
  return own.save_due ? SaveNeed::kPeriodic : SaveNeed::kNone;
}

void Workload::ScheduleSaves(absl::Duration save_interval, absl::Duration tick_interval,
                             uint32_t slot) {
  ticks_between_saves_ =
      static_cast<int32_t>(std::clamp<int64_t>(save_interval / tick_interval, 1, INT32_MAX));
  ticks_until_save_ = 1 + static_cast<int32_t>(slot % ticks_between_saves_);
}

void Workload::MakeSavesDue() {
  for (Container& own : containers_) own.save_due = own.history->unsaved() != Unsaved::kNothing;
}

Workload::SaveAttempt Workload::BeginSave(const History& history) {
  Container& own = containers_[IndexOf(history)];
  const SaveAttempt attempt = {history.unsaved(),
                               std::exchange(own.saved_memory_target, own.target[kMemory])};
  own.history->MarkSaved();
  own.save_due = false;
  return attempt;
}

void Workload::SaveFailed(const History& history, const SaveAttempt& attempt) {
  Container& own = containers_[IndexOf(history)];
  own.history->MarkUnsaved(attempt.unsaved);
  own.saved_memory_target = attempt.saved_memory_target;
  own.save_due = true;
}

void Workload::StoredCopyLost(const History& history) {
  if (history.empty()) return;
  Container& own = containers_[IndexOf(history)];
  own.history->MarkUnsaved(Unsaved::kSamples);
  own.saved_memory_target = 0;
}

}  // namespace vpa::engine
