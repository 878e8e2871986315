// --vpa: VPA manifests whose settings apply to the workloads of a stored history.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "base/flags.h"
#include "engine/settings.h"
#include "usage/trace.h"

namespace vpa::cli {

class VpaFile {
 public:
  // The flag writes into this object.
  void AddFlag(FlagSet& flags);
  absl::Status Load(const engine::Options& options);

  // Those of the VPA that targets the workload. Null if there is none.
  const engine::Settings* Find(const usage::WorkloadTrace& workload) const;

 private:
  std::string path_;
  // By the target's "namespace/kind/name" in lower case; and again with no kind, for the first
  // target of each name. A manifest may leave out the namespace.
  absl::flat_hash_map<std::string, engine::Settings> settings_;
};

}  // namespace vpa::cli
