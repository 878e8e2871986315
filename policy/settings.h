// How a policy is chosen and tuned: by the recommender's flags, and by each VPA.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "model/resource.h"
#include "policy/classic.h"

namespace vpa::policy {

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

}  // namespace vpa::policy
