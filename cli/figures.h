// Headline figures that the HTML pages share.
#pragma once

#include <array>
#include <string>

#include "model/resource.h"
#include "policy/settings.h"
#include "report/page.h"

namespace vpa::cli {

// The change from `before` to `after` as a fraction; unknown unless `before` is positive.
double ChangeOf(double before, double after);

inline report::Colour ColourOf(policy::Kind kind) {
  constexpr std::array<report::Colour, policy::kKinds.size()> kColours = {
      report::Colour::kClassic, report::Colour::kAdaptive};
  return kColours[static_cast<int>(kind)];
}

// A headline for going from `before` to `after`.
report::Figure ChangeFigure(std::string label, model::Resource resource, double before,
                            double after);
report::Figure SavingFigure(double saved, std::string caption);

}  // namespace vpa::cli
