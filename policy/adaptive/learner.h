// The adaptive policy's state for one container name. docs/adaptive.md has the method.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/history.h"
#include "model/learner.h"
#include "policy/adaptive/cpu_forecast.h"
#include "policy/adaptive/cpu_limit.h"
#include "policy/adaptive/kills.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/memory_forecast.h"
#include "policy/adaptive/memory_limit.h"
#include "policy/adaptive/sample_clock.h"
#include "policy/evidence.h"
#include "policy/policy.h"

namespace vpa::policy::adaptive {

// Hands each sample to the two forecasts, and to the parts that gather evidence for the guards.
// Its only clock is the samples' times.
class Learner final : public model::Learner {
 public:
  explicit Learner(const Outlook& outlook) : outlook_(outlook) { Plan(); }

  const Outlook& outlook() const { return outlook_; }
  void SetOutlook(const Outlook& outlook);
  Forecast Predict() const;
  Memo& memo() { return memo_; }

  void AddSample(const Sample& sample) override;
  void AddKill(const Kill& kill) override;
  void Absorb(std::string_view state, const model::History& history) override;
  std::string Save() const override;

 private:
  // The CPU samples of all replicas over five minutes.
  struct Slot {
    float count = 0;
    float sum = 0;
    float squares = 0;
    float peak = 0;
    // How often the clock has moved on in it.
    int32_t steps = 0;

    Level level() const;
  };

  // In learner.cc: how samples and kills reach the parts.
  void MoveTo(Minute minute, int covers);
  bool CountsForCpu(const Sample& sample);
  void EndSlot(int minutes);
  void Plan();
  model::Amount SizeHit(const Kill& kill) const;

  // In learner_state.cc: storing and merging.
  void Transfer(StateIo& io);
  bool Load(std::string_view state);
  void ReadVersion1(StateIo& io);
  void Merge(Learner other);

  // In warm_start.cc: taking in what only the histograms saw.
  void FillIn(const model::History& history);
  void FillHours(const model::History& history, int youngest, int oldest);

  Outlook outlook_;
  SampleClock clock_;
  Slot slot_;
  // The last sample of a pod that had run long enough to tell its start from the rest.
  Minute settled_ = kUnset;
  CpuForecast cpu_;
  MemoryForecast memory_;
  CpuLimit cpu_limit_;
  MemoryLimit memory_limit_;
  Kills kills_;
  Memo memo_;
};

}  // namespace vpa::policy::adaptive
