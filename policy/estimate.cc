#include "policy/estimate.h"

#include <iterator>

namespace vpa::policy {
namespace {

// In the order of Basis.
constexpr struct {
  std::string_view name;
  std::string_view description;
} kBases[] = {
    {"percentile", "a percentile of the decayed history"},
    {"no_data", "no samples yet"},
    {"recent_hours", "usage in the last few hours"},
    {"day_median", "the last day's median hour"},
    {"day_high", "usage in the busier hours"},
    {"day_peak", "the last day's peak"},
    {"week_peak", "the last eight days' peak"},
    {"usual_peak", "the usual daily peak"},
    {"daily_profile", "usage in the coming hours on recent days"},
    {"quiet_hours", "the usual peak of this part of the day"},
    {"surge", "a surge that is under way"},
    {"recent_peak", "a peak of the last few hours"},
    {"weekly_peak", "a peak that came at this time last week"},
    {"oom_kill", "the bump after an OOM kill"},
    {"growth_cap", "demand beyond the cap on growth per day"},
};
static_assert(std::size(kBases) == static_cast<size_t>(Basis::kGrowthCap) + 1);

}  // namespace

std::string_view NameOf(Basis basis) { return kBases[static_cast<int>(basis)].name; }

std::string_view Describe(Basis basis) { return kBases[static_cast<int>(basis)].description; }

}  // namespace vpa::policy
