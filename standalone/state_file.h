// The stored form of a standalone workload. See docs/grpc.md.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/api.h"
#include "model/snapshot.h"
#include "model/workload.h"

namespace vpa::standalone {

// All but the history.
struct Declaration {
  struct Pod {
    std::string name;
    std::vector<std::string> containers;
  };

  api::Name name;
  api::Tuning tuning;
  std::vector<Pod> pods;
};

struct StoredWorkload {
  Declaration declaration;
  std::vector<std::pair<std::string, model::Snapshot>> histories;  // by container
};

std::string EncodeWorkload(const Declaration& declaration, const model::Workload& workload,
                           absl::Time now);
// An error means that the file must be left as it is.
absl::StatusOr<StoredWorkload> DecodeWorkload(std::string_view text);

// File names to try, from `attempt` 0 on. They have only [a-z0-9_.-], whatever the name has.
std::string FileName(const api::Name& name, int attempt);

}  // namespace vpa::standalone
