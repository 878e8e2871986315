// The API requests that store a checkpoint.
#pragma once

#include <string_view>

#include "checkpoint/format.h"
#include "kube/client.h"
#include "recommender/checkpoint_index.h"

namespace vpa::recommender {

kube::Request CreateCheckpoint(std::string_view ns, std::string_view vpa,
                               const CheckpointRecord& record, const checkpoint::Encoded& encoded);

// Replaces the status and our annotation together, unless the object has changed since `record`.
kube::Request PatchCheckpoint(std::string_view ns, std::string_view vpa,
                              const CheckpointRecord& record, const checkpoint::Encoded& encoded);

}  // namespace vpa::recommender
