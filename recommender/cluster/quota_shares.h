// Shares the room in a namespace's quotas among its VPAs. No I/O.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/advice.h"
#include "recommender/cluster/vpa.h"
#include "recommender/objects/quota.h"

namespace vpa::recommender {

// Tells each workload what the quotas leave for one of its pods, such that every pod of every VPA
// can be replaced, in any order. In order of name, each takes the room that its targets need, which
// `advise` gives once it has its share; empty advice takes none. A VPA with no pods keeps the share
// that it had, since its pod may have been evicted just now.
void ShareQuotas(std::span<const Quota> quotas, std::vector<Vpa*> vpas,
                 absl::FunctionRef<engine::Advice(Vpa&)> advise);

}  // namespace vpa::recommender
