// Answers "why this number?" from the policy's own result; nothing is computed a second time.
#pragma once

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "engine/workload.h"
#include "explain/explanation.h"

namespace vpa::explain {

enum class Detail : uint8_t { kBrief /* no histograms */, kFull };

// `advice` is the workload's, as it is now.
Explanation Explain(const engine::Workload& workload, const engine::Advice& advice,
                    Detail detail = Detail::kFull);
// With no histogram.
Resource ExplainResource(model::Resource resource, const engine::ResourceAdvice& advice);

// One line with no full stop, such as "the 90th percentile of usage is 511m, plus a 15% margin
// gives 587m, lowered to 500m by maxAllowed".
std::string Sentence(model::Resource resource, const Resource& reasons);
// The same, with amounts as `show` spells them.
std::string Sentence(const Resource& reasons, absl::FunctionRef<std::string(model::Amount)> show);

}  // namespace vpa::explain
