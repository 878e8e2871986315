// The last step of a recommendation: making the pod fit.
#pragma once

#include "policy/recommend.h"
#include "policy/room.h"

namespace vpa::policy {

// Lowers targets that share too little room in proportion, on the node that costs them least.
// Uncapped targets stay. A limit that the pod's other containers use up alone is ignored.
void FitInto(const Room& room, Recommendation& recommendation);

}  // namespace vpa::policy
