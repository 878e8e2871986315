// Answers "why this number?" from the policy's own result; nothing is computed a second time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/json_writer.h"
#include "explain/explanation.h"
#include "model/workload.h"
#include "policy/recommend.h"
#include "policy/settings.h"

namespace vpa::explain {

enum class Detail : uint8_t { kBrief /* no histograms */, kFull };

// Runs policy::Recommend, and changes nothing.
Explanation Explain(const model::Workload& workload, const policy::Settings& settings,
                    const policy::Options& options, Detail detail = Detail::kFull);

// For a caller that has run it already.
Container ExplainContainer(const policy::ContainerRecommendation& recommendation, Detail detail);

// "estimate", "floor", "rounding", "whole_cores", "min_allowed", "max_allowed", "limit_range" or
// "node_fit".
std::string_view NameOf(policy::Step step);

// One line with no full stop, such as "the 90th percentile of usage is 511m, plus a 15% margin
// gives 587m, lowered to 500m by maxAllowed".
std::string Sentence(model::Resource resource, const Resource& reasons);
// The same, with amounts as `show` spells them.
std::string Sentence(const Resource& reasons, absl::FunctionRef<std::string(model::Amount)> show);

// Writes one object. docs/grpc.md describes the fields.
void WriteJson(const Explanation& explanation, JsonWriter& json);

}  // namespace vpa::explain
