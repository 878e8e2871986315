// An overview as a section of the HTML report.
#pragma once

#include "cli/prices.h"
#include "overview/overview.h"
#include "report/page.h"

namespace vpa::cli {

report::Section OverviewSection(const overview::Overview& overview, const Prices& prices);

}  // namespace vpa::cli
