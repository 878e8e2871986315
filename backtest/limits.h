// What a recorded sample would have been under other limits.
#pragma once

#include <optional>

#include "model/observation.h"
#include "model/size.h"

namespace vpa::backtest {

// The size that admission gives a container whose spec has `own`. Without `limits_follow`, a limit
// stays and caps the request.
model::Size Admit(const model::Size& own, const model::Usage& request, bool limits_follow);

struct Limited {
  model::Observation observed;
  // The share of its time in which it was throttled; empty if nothing is known of a CPU limit.
  std::optional<double> throttled;
};

// The recorded usage is taken as the demand. Past a lower limit it is throttled or killed, though
// page cache gives way. What was recorded of throttling and kills comes again unless the limit is
// now higher, since nothing tells how much was lacking.
Limited ApplyLimits(const model::Observation& recorded, const model::Usage& recorded_limit,
                    const model::Usage& limit);

}  // namespace vpa::backtest
