// The guards for requests that an HPA divides usage by. They run after the safety guards, under
// either policy, and before those in guards.h.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "engine/advice.h"
#include "engine/guards/guards.h"
#include "engine/guards/safety.h"
#include "engine/present.h"
#include "hpa/outlook.h"

namespace vpa::engine::guards {

// An HPA that has gone may only be being replaced. For this long it is remembered.
inline constexpr int64_t kMinutesToForgetHpa = 24 * 60;

// Under an HPA a pod's CPU usage follows its request, and so says nothing of its need. Call this
// before the safety guards: the CPU target that they leave is then only the least that is safe.
void SetAsideScaledCpu(const hpa::Hpa& hpa, std::string_view container, Draft& draft);

// In hpa_steps.cc. Requests that the HPA measures stand until the planner moves them. All pods must
// have taken a step, four hours before, until the next; one hour will do if it is urgent. No target
// is below what the safety guards left. With `remember`, the histories keep what was decided.
void SizeForHpa(Histories histories, const Inputs& inputs, const Present& present, bool remember,
                Advice& advice);

// In hpa.cc.
// While HPAs cannot be read, and for a day after one has gone, no request that one might measure is
// cut.
void KeepForUnknownHpa(Histories histories, const Inputs& inputs, const Present& present,
                       Advice& advice);
// For targets that were set with no regard to the HPA. No request is cut to where usage at the
// target would pass the HPA's own; at maxReplicas, it is raised to there.
void RespectHpa(const hpa::Hpa& hpa, std::string_view container, int32_t pods, Draft& draft);

// Empty without a history of the total demand. `target_of` gives a container's targets, negative
// where it has none.
std::optional<hpa::Outlook> LookAhead(
    Histories histories, const hpa::Hpa& hpa, const Present& present,
    absl::FunctionRef<model::Usage(std::string_view container)> target_of, absl::Duration start_up);

}  // namespace vpa::engine::guards
