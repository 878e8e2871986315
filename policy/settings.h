// How a policy is chosen and tuned: by the recommender's flags, and by each VPA.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "model/resource.h"
#include "policy/tuning.h"

namespace vpa::policy {

struct ClassicOptions {
  struct Resource {
    double lower_percentile = 0.5;
    double target_percentile = 0.9;
    double upper_percentile = 0.95;
    // This much history, at a sample a minute, is a confidence of 1.
    absl::Duration confidence_interval = absl::Hours(24);
  };

  model::PerResource<Resource> resources;
  double margin = 0.15;
};

// The names of flags and annotations. A percentile's has %s for the resource.
inline constexpr std::string_view kMarginName = "recommendation-margin-fraction";
inline constexpr struct PercentileName {
  std::string_view pattern;
  double ClassicOptions::Resource::* value;
  std::string_view of;
} kPercentileNames[] = {
    {"target-%s-percentile", &ClassicOptions::Resource::target_percentile, "target"},
    {"recommendation-lower-bound-%s-percentile", &ClassicOptions::Resource::lower_percentile,
     "lower bound"},
    {"recommendation-upper-bound-%s-percentile", &ClassicOptions::Resource::upper_percentile,
     "upper bound"},
};

inline std::string NameFor(model::Resource resource, std::string_view pattern) {
  return std::string(pattern).replace(pattern.find("%s"), 2, model::kResourceNames[resource]);
}

enum class Kind : uint8_t { kClassic, kAdaptive };
inline constexpr std::array<Kind, 2> kKinds = {Kind::kClassic, Kind::kAdaptive};
inline constexpr std::array<std::string_view, 2> kPolicyNames = {"classic", "adaptive"};

// How much overrun a policy may accept in exchange for savings.
enum class Risk : uint8_t { kLow, kBalanced, kHigh };
inline constexpr std::array<std::string_view, 3> kRiskNames = {"low", "balanced", "high"};

inline std::string_view NameOf(Kind kind) { return kPolicyNames[static_cast<int>(kind)]; }
inline std::string_view NameOf(Risk risk) { return kRiskNames[static_cast<int>(risk)]; }
// These ignore letter case and surrounding space. An error lists the names.
absl::StatusOr<Kind> ParsePolicy(std::string_view text);
absl::StatusOr<Risk> ParseRisk(std::string_view text);

// For VPAs that do not choose their own. The defaults are upstream's.
struct Options {
  Kind kind = Kind::kClassic;
  Risk risk = Risk::kBalanced;
  ClassicOptions classic;
  Tuning adaptive;
};

// One of classic's numbers, set for one VPA.
struct ClassicOverride {
  std::string container;  // empty: every container with no value of its own
  // Null for the margin, which has no resource.
  double ClassicOptions::Resource::* percentile = nullptr;
  model::Resource resource = model::kCpu;
  double value = 0;

  friend bool operator==(const ClassicOverride&, const ClassicOverride&) = default;
};

// One VPA's own.
struct Settings {
  // Where several apply to a container, the last wins.
  std::vector<ClassicOverride> classic;
  // One message for each annotation that was ignored, sorted.
  std::vector<std::string> problems;
  // Empty: as in Options.
  std::optional<Kind> kind;
  std::optional<Risk> risk;

  friend bool operator==(const Settings&, const Settings&) = default;
};

// Takes any one of a VPA's annotations; those outside snug/ are passed over. A bad one only adds to
// `settings.problems`, up to a few, so the default applies. See docs/vpa.md.
void ReadAnnotation(std::string_view key, std::string_view value, Settings& settings);

}  // namespace vpa::policy
