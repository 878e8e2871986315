// A fleet as a section of the HTML report.
#pragma once

#include "cli/fleet/fleet.h"
#include "cli/prices.h"
#include "report/page.h"

namespace vpa::cli {

report::Section FleetSection(const fleet::Fleet& fleet, const Prices& prices);

}  // namespace vpa::cli
