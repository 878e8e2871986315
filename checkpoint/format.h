// The stored form of a history: upstream's v3 status, plus an annotation. See docs/checkpoints.md.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/value.h"
#include "model/history.h"
#include "model/snapshot.h"

namespace vpa::checkpoint {

// A later format gets a new key, so that neither release disturbs what the other wrote.
inline constexpr std::string_view kStateAnnotation = "snug/state.v1";

// Both are JSON text.
struct Encoded {
  std::string status;
  std::string state;  // the annotation's value
};

// The names of the policy and risk that the writer was using; empty for the defaults.
struct PolicyNote {
  std::string policy;
  std::string risk;
};

// Keeps the annotation under 160 KiB; the API server allows 256.
inline constexpr size_t kWindowsInAnnotation = 1000;

Encoded Encode(const model::History& history, absl::Time now, const PolicyNote& note = {},
               size_t max_windows = kWindowsInAnnotation);

struct Decoded {
  model::Snapshot snapshot;
  PolicyNote note;
  // Why the annotation was set aside, if it is damaged. The status is used all the same.
  absl::Status state_problem;
};

// An error means that the checkpoint cannot be read, and so must be left as it is. An absent
// status is an empty history. If another program wrote `status` after we wrote `state`, the status
// wins, and `state` only tells which OOM kills have been counted and what the adaptive policy had
// learnt.
absl::StatusOr<Decoded> Decode(kube::Value status, std::string_view state);

// Names to try for a checkpoint object, from `attempt` 0 on. The first is upstream's,
// "<vpa>-<container>", if that is short enough; the others end in a hash.
std::string ObjectName(std::string_view vpa, std::string_view container, int attempt);

}  // namespace vpa::checkpoint
