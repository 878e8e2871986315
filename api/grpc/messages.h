// Converts between the API's messages and its plain C++ types.
#pragma once

#include "absl/status/statusor.h"
#include "api/api.h"
#include "api/module.h"
#include "snug/v1/snug.pb.h"

namespace vpa::api {

namespace pb = ::snug::v1;

// `summarize` is used only if the view has reasons.
void Write(const Report& report, pb::View view, decltype(ServerSetup::summarize) summarize,
           pb::Recommendation& out);
pb::IngestResponse ToMessage(const Receipt& receipt);

Report Read(const pb::Recommendation& message);
// These refuse enum values that this version does not know.
absl::StatusOr<Filter> Read(const pb::Filter& message);
absl::StatusOr<Tuning> Read(const pb::Settings& message);
absl::StatusOr<ListQuery> Read(const pb::ListRecommendationsRequest& message);
absl::StatusOr<Batch> Read(const pb::IngestRequest& message);

}  // namespace vpa::api
