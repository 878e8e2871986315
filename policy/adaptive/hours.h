// One level for each of the last so many hours.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "policy/adaptive/level.h"
#include "policy/adaptive/state_io.h"

namespace vpa::policy::adaptive {

// An hour is named by its age: 0 is the latest. Ranges of ages include both ends. An age that is
// out of range has no data, and takes none.
template <int kHours>
class Hours {
 public:
  static constexpr int kOldest = kHours - 1;

  // Makes every hour older by that many.
  void Advance(int hours) {
    hours = std::min(hours, kHours);
    std::shift_right(cells_.begin(), cells_.end(), hours);
    std::fill_n(cells_.begin(), hours, 0);
  }
  // Returns whether that changed the hour.
  bool Raise(int age, Level level) {
    if (age < 0 || age > kOldest || CellOf(level) <= cells_[age]) return false;
    cells_[age] = CellOf(level);
    return true;
  }
  // Takes the higher level of each hour, where `other`'s latest hour has age `lag` here.
  void Merge(const Hours& other, int lag) {
    for (int age = 0; age <= kOldest; ++age) Raise(age + lag, other.At(age));
  }

  Level At(int age) const { return age >= 0 && age <= kOldest ? LevelIn(cells_[age]) : kNone; }
  Level Peak(int youngest, int oldest) const {
    uint16_t peak = 0;
    for (const uint16_t cell : Range(youngest, oldest)) peak = std::max(peak, cell);
    return LevelIn(peak);
  }
  // Whether usage at `level` in that hour was a peak: eight hours of the week before it were lower
  // by `height`. A level that has always been there, and then ends, is none.
  bool StoodOut(int age, Level level, Level height) const {
    const uint16_t bar = CellOf(level - height);
    int lower = 0;
    for (const uint16_t cell : Range(age + 1, age + kHoursPerWeek)) {
      lower += static_cast<int>(cell != 0) & static_cast<int>(cell < bar);
    }
    return lower >= 8;
  }

  void Transfer(StateIo& io) { io.Series(cells_); }

 private:
  static constexpr float kStepsPerLevel = 500;

  // 0 is no data. Rounds up, but for a level that was read from a cell.
  static uint16_t CellOf(Level level) {
    if (!Known(level)) return 0;
    return static_cast<uint16_t>(std::ceil(std::min(level, kTop) * kStepsPerLevel - 0.01F) + 1);
  }
  static Level LevelIn(uint16_t cell) {
    return cell == 0 ? kNone : std::min(static_cast<float>(cell - 1) * (1 / kStepsPerLevel), kTop);
  }
  std::span<const uint16_t> Range(int youngest, int oldest) const {
    const int from = std::clamp(youngest, 0, kHours);
    return std::span(cells_).subspan(from, std::clamp(oldest + 1, from, kHours) - from);
  }

  std::array<uint16_t, kHours> cells_ = {};
};

// Of a silence, leaves out the whole weeks but one, so that a job that runs once a month remembers
// its last runs, and weekdays stay in step.
inline int WithoutIdleWeeks(int hours) { return (hours - 1) % kHoursPerWeek + 1; }

// Both forecasts go by this many hours.
inline constexpr int kForecastHours = 4 * kHoursPerDay;

// `levels` are of hours with data, the latest first. Returns those that came after a lasting drop
// by `height`, or all if there was none. The low hours are at least `least_hours`, and too many to
// be the night between two busy days. A spike that fails to come back is no drop.
inline std::span<Level> SinceDrop(std::span<Level> levels, Level height, int least_hours) {
  constexpr int kLongDay = kHoursPerDay + 3;
  constexpr int kLeastHighHours = 8;
  Level low = kNone;
  for (int hours = 0; hours < std::ssize(levels); low = std::max(low, levels[hours++])) {
    const auto is_high = [&](Level level) { return level > low + height; };
    if (hours < least_hours || !is_high(levels[hours])) continue;
    const auto day =
        levels.subspan(hours).first(std::min<size_t>(kHoursPerDay, levels.size() - hours));
    // Less of that day is left when it is about to pass out of the hours.
    const int needed =
        std::max(std::min(kLeastHighHours, static_cast<int>(day.size())), kLongDay - hours);
    if (std::ranges::count_if(day, is_high) >= needed) return levels.first(hours);
  }
  return levels;
}

}  // namespace vpa::policy::adaptive
