#include "policy/estimate.h"

namespace vpa::policy {

std::string_view Describe(Basis basis) {
  switch (basis) {
    case Basis::kPercentile:
      return "a percentile of the decayed history";
    case Basis::kNoData:
      return "no samples yet";
    case Basis::kRecentHours:
      return "the last few hours";
    case Basis::kDayMedian:
      return "the last day's median hour";
    case Basis::kDayHigh:
      return "the busier hours";
    case Basis::kDayPeak:
      return "the last day's peak";
    case Basis::kWeekPeak:
      return "the last eight days' peak";
    case Basis::kUsualPeak:
      return "the usual daily peak";
    case Basis::kDailyProfile:
      return "the coming hours on recent days";
    case Basis::kQuietHours:
      return "one level for the busy hours and one for the quiet";
    case Basis::kSurge:
      return "a surge that is under way";
    case Basis::kRecentPeak:
      return "a peak of the last few hours";
    case Basis::kWeeklyPeak:
      return "a peak that came at this time last week";
    case Basis::kOomKill:
      return "an OOM kill";
    case Basis::kGrowthCap:
      return "the cap on growth per day";
  }
  return "";
}

}  // namespace vpa::policy
