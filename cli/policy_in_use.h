// Finds out which policy a VPA's recommender runs, where neither the VPA nor the user says.
#pragma once

#include "checkpoint/format.h"
#include "policy/settings.h"
#include "recommender/cluster/vpa.h"

namespace vpa::cli {

// What the user's flags say.
struct GivenPolicy {
  bool kind = false;
  bool risk = false;
};

// Returns the VPA's settings with the policy and risk filled in: those that its checkpoints `note`,
// unless only others reproduce the published targets. The recommender may have been switched since
// it last saved, and release 0.1.0 left no note. The VPA's checkpoints have been restored.
engine::Settings WithPolicyInUse(const recommender::Vpa& vpa, const checkpoint::PolicyNote& note,
                                 GivenPolicy given);

}  // namespace vpa::cli
