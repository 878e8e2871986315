// The stored form of a standalone workload. See docs/grpc.md.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/api.h"
#include "engine/workload.h"
#include "model/snapshot.h"

namespace vpa::standalone {

// The last sample of each pod that was forgotten to make room, so that a resend counts once.
using ForgottenPods = std::map<model::PodKey, absl::Time>;
inline constexpr size_t kMaxForgottenPods = 100'000;

struct StoredWorkload {
  struct Pod {
    std::string name;
    std::vector<std::string> containers;
  };

  api::Name name;
  api::Tuning tuning;
  std::vector<Pod> pods;
  std::vector<std::pair<std::string, model::Snapshot>> histories;  // by container
  ForgottenPods forgotten;
};

std::string EncodeWorkload(const api::Name& name, const api::Tuning& tuning,
                           const engine::Workload& workload, absl::Time now,
                           const ForgottenPods& forgotten = {});
// Gives the pods and histories to a workload that has been configured.
absl::Status Restore(StoredWorkload stored, engine::Workload& workload, absl::Time now);
// An error means that the file must be left as it is.
absl::StatusOr<StoredWorkload> DecodeWorkload(std::string_view text);

// File names to try, from `attempt` 0 on. They have only [a-z0-9_.-], whatever the name has.
std::string FileName(const api::Name& name, int attempt);

}  // namespace vpa::standalone
