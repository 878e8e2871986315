// The annotation that carries what v3 has no place for.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "checkpoint/format.h"
#include "model/snapshot.h"

namespace vpa::checkpoint {

// Ties an annotation to the status that was written with it. Any other writer changes the stamp.
std::string StampOf(const model::Aggregate& aggregate, absl::Time updated);

// Everything but the snapshot's aggregate, as JSON text.
std::string EncodeState(const model::Snapshot& snapshot, const PolicyNote& note,
                        std::string_view stamp);

// The reverse. If the text has another stamp, only its kills, learner and demand are returned.
absl::StatusOr<Decoded> DecodeState(std::string_view text, std::string_view stamp);

}  // namespace vpa::checkpoint
