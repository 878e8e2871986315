// How much memory a container should ask for. One overrun can kill it, so what counts is the peak
// of the hottest replica, and on how many days that is too high.
#pragma once

#include <array>
#include <cstdint>

#include "policy/adaptive/ensemble.h"
#include "policy/adaptive/hours.h"
#include "policy/adaptive/level.h"
#include "policy/adaptive/risk_costs.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

class MemoryModel {
 public:
  // Takes one sample. Returns whether it is a new high for the hour.
  bool Add(Level usage);
  // Ends a slot of `minutes` whose highest sample was `peak`.
  void EndSlot(Level peak, int minutes);
  void Advance(int hours, bool new_day);
  // Renews the forecasts and picks the winner. Due every hour, and when `hours()` was changed.
  void Plan(const RiskCosts& costs, bool revise_day);

  // Knows nothing of OOM kills.
  DesiredTarget Desired(const RiskCosts& costs) const;
  // What a day with this request costs in reservation and expected overruns.
  float Cost(Level request, const RiskCosts& costs) const;
  // A peak that is due, whatever the forecasts say; or kNone.
  Level WeeklyPeak() const;
  // The headroom over a peak that no forecast expects to be passed.
  Level PeakMargin(const RiskCosts& costs) const;

  Hours& hours() { return hours_; }
  const Hours& hours() const { return hours_; }
  void Transfer(StateIo& io);

 private:
  enum Forecast : uint8_t { kDayPeak, kWeekPeak, kUsualPeak, kShifts, kForecasts };
  static constexpr float kUncharged = -1000;

  void Choose(const RiskCosts& costs, Level quiet_peak);
  void Advise();

  Hours hours_;
  Ensemble<kForecasts> ensemble_;
  // From the finished hours.
  std::array<Level, kForecasts> forecasts_ = {kNone, kNone, kNone, kNone};
  // Each forecast is charged once a day, for its worst excess.
  std::array<float, kForecasts> worst_ = {kUncharged, kUncharged, kUncharged, kUncharged};

  // A decaying sum and count of the steps between hourly peaks, and the unit of margins that
  // follows from their mean.
  float steps_ = 0;
  float step_count_ = 0;
  Level last_hour_ = kNone;
  float unit_ = 1;

  std::array<Level, 2> last_slots_ = {kNone, kNone};
  // The highest level that three slots in a row have reached this hour.
  Level sustained_ = kNone;
  // The peak of the last few finished hours.
  Level spike_ = kNone;
  // Where a climb to new heights may be heading, and for how many more minutes that holds.
  Level climb_ = kNone;
  int32_t climb_for_ = 0;
};

}  // namespace vpa::policy::adaptive
