// Headline figures that the HTML pages share.
#pragma once

#include <string>

#include "model/resource.h"
#include "report/page.h"

namespace vpa::cli {

// The change from `before` to `after` as a fraction; unknown unless `before` is positive.
double ChangeOf(double before, double after);

// A headline for going from `before` to `after`.
report::Figure ChangeFigure(std::string label, model::Resource resource, double before,
                            double after);
report::Figure SavingFigure(double saved, std::string caption);

}  // namespace vpa::cli
