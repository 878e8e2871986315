// The adaptive policy's state for one container name. docs/adaptive.md has the method.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/history.h"
#include "model/learner.h"
#include "model/resource.h"
#include "policy/adaptive/cpu_model.h"
#include "policy/adaptive/growth.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/memory_model.h"
#include "policy/adaptive/risk_costs.h"
#include "policy/estimate.h"
#include "policy/settings.h"

namespace vpa::policy::adaptive {

// What the VPA's settings ask of the learner.
struct Constraints {
  Risk risk = Risk::kBalanced;
  bool in_place = false;
  // Floors and caps. A move beyond them changes no pod, and so is never worth a resize.
  model::PerResource<Level> least = {0, 0};
  model::PerResource<Level> most = {kTop, kTop};

  friend bool operator==(const Constraints&, const Constraints&) = default;
};

// The models' desired targets change all the time, but the targets are held until a resize pays.
// Then both move together. Its only clock is the samples' times.
class Learner final : public model::Learner {
 public:
  explicit Learner(const Constraints& constraints) : constraints_(constraints) {}

  const Constraints& constraints() const { return constraints_; }
  // A new risk or update mode takes effect at once.
  void SetConstraints(const Constraints& constraints);
  Estimate EstimateFor(model::Resource resource) const;

  void AddSample(const Sample& sample) override;
  void AddKill(const Kill& kill) override;
  void Absorb(std::string_view state, const model::History& history) override;
  std::string Save() const override;

 private:
  // Minutes since a time before any sample.
  using Minute = int32_t;
  static constexpr Minute kUnset = -1;

  // The samples of all replicas over five minutes.
  struct Slot {
    float cpu_count = 0;
    float cpu_sum = 0;
    float cpu_squares = 0;
    float cpu_peak = 0;
    Level memory_peak = kNone;

    Level CpuLevel() const;
  };

  struct Held {
    DesiredTarget desired;
    // The target before, if pods that still have it are to be resized; else kNone.
    Level leaving = kNone;
    // What keeping it rather than following the model has cost lately.
    float regret = 0;
  };

  static Minute MinuteOf(Instant time);
  RiskCosts costs() const { return RiskCostsFor(constraints_.risk, constraints_.in_place); }
  float Confidence() const;

  // In learner.cc: how samples reach the models.
  model::Amount SizeHit(const Kill& kill) const;
  // Later than any time if there has been none.
  Minute FirstSample() const;
  bool TakeLate(Minute minute, const Sample& sample);
  bool CountsForCpu(Minute minute, const Sample& sample);
  void AdvanceTo(Minute minute);
  void EndSlot(int minutes);
  void Plan(bool revise_day);

  // In learner_resizing.cc: when the targets move.
  DesiredTarget DesiredFor(model::Resource resource) const;
  Level Effective(model::Resource resource, Level level) const;
  bool WouldResize(model::Resource resource, Level level) const;
  bool MemoryIsTight(Level usage) const;
  void Review(int minutes, bool surged);
  void Resize();
  void MoveQuietly(model::Resource resource, const DesiredTarget& desired);

  // In learner_state.cc: storing, merging and starting warm.
  void Transfer(StateIo& io);
  void Merge(Learner other);
  bool FillIn(const model::History& history);

  Constraints constraints_;
  CpuModel cpu_;
  MemoryModel memory_;
  Growth growth_;
  Slot slot_;
  model::PerResource<Held> held_;
  // A count that decays over a day.
  float recent_resizes_ = 0;

  Minute first_ = kUnset;
  Minute last_ = kUnset;
  // When samples began to be all far older than `last_`.
  Minute late_since_ = kUnset;
  // The last sample of a pod that had run long enough to tell its start from the rest.
  Minute settled_ = kUnset;
};

}  // namespace vpa::policy::adaptive
