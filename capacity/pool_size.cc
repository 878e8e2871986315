#include "capacity/pool_size.h"

#include "absl/strings/str_format.h"

namespace vpa::capacity {

PoolSize SizeOf(const MachineSet& set, std::span<const MachineAutoscaler> autoscalers) {
  for (const MachineAutoscaler& autoscaler : autoscalers) {
    if (autoscaler.ns == set.ns && autoscaler.target == set.name) {
      return {set.replicas, autoscaler.bounds};
    }
  }
  return {set.replicas, set.AnnotatedBounds()};
}

absl::Status Validate(const PoolSize& size) {
  const auto require = [](std::string_view flag, int64_t value, int64_t least) {
    if (value >= least && value <= INT32_MAX) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrFormat("--%s=%d must be from %d to %d", flag, value, least, INT32_MAX));
  };
  if (!size.bounds) return require("replicas", size.replicas, 0);
  absl::Status status = require("min-replicas", size.bounds->min, 0);
  status.Update(require("max-replicas", size.bounds->max, 1));
  if (!status.ok() || size.bounds->min <= size.bounds->max) return status;
  return absl::InvalidArgumentError(absl::StrFormat("--min-replicas=%d is above --max-replicas=%d",
                                                    size.bounds->min, size.bounds->max));
}

std::vector<PoolCheck> CheckPools(const PoolChange& change) {
  using Level = PoolCheck::Level;
  const auto& [others, before, after, limit, ceiling] = change;
  int64_t least = after.least();
  int64_t most = after.most();
  for (const PoolSize& pool : others) {
    least += pool.least();
    most += pool.most();
  }
  const bool raises_min =
      after.bounds && (!before || !before->bounds || after.least() > before->least());
  const bool limited = limit > 0;
  std::vector<PoolCheck> checks;
  if (limited && after.bounds) {
    checks.push_back({1, Level::kInfo,
                      absl::StrFormat("whether the pool can reach %d nodes depends on the cluster "
                                      "autoscaler's settings (max-nodes-total is %d)",
                                      after.most(), limit)});
  }
  if (limited && most > limit) {
    checks.push_back({2, Level::kWarning,
                      absl::StrFormat("the pools may ask for %d nodes in all, but max-nodes-total "
                                      "is %d, so they may stop short of their maximum",
                                      most, limit)});
  }
  if (limited && least > limit && !raises_min) {
    checks.push_back({3, Level::kWarning,
                      absl::StrFormat("the cluster will run at least %d nodes, more than "
                                      "max-nodes-total (%d)",
                                      least, limit)});
  }
  if (least > ceiling) {
    checks.push_back({4, Level::kError,
                      absl::StrFormat("the cluster would run at least %d nodes, and more than %d "
                                      "(--node-ceiling) is not supported; choose a smaller size",
                                      least, ceiling)});
  }
  if (limited && least > limit && raises_min) {
    checks.push_back({5, Level::kError,
                      absl::StrFormat("--min-replicas=%d makes at least %d nodes, more than "
                                      "max-nodes-total (%d); lower it, or raise that limit first",
                                      after.least(), least, limit)});
  }
  return checks;
}

}  // namespace vpa::capacity
