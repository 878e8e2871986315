// One VPA's history on its way in from Prometheus. No I/O.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "model/history_set.h"
#include "recommender/cluster/namespace.h"
#include "recommender/options.h"
#include "usage/pod_catalog.h"

namespace vpa::recommender {

// Gathers apart from the VPA, so that a load that fails halfway leaves no trace.
class Seed {
 public:
  // `vpa` has a selector.
  Seed(Vpa& vpa, const usage::PodCatalog& catalog, const engine::Options& options);

  // Whether that pod of the catalog was the VPA's. Call it before the VPA can change.
  bool Claims(const Namespace& ns, const usage::PodCatalog& catalog, std::string_view pod);

  engine::Workload& workload() { return workload_; }
  // Merges what was gathered into the VPA, if that still exists, and returns whether there was any.
  bool MergeIntoVpa();

 private:
  // Prometheus does not tell a native sidecar from another init container.
  bool IsInit(std::string_view container) const;

  std::weak_ptr<Vpa> vpa_;
  engine::Workload workload_;
  absl::flat_hash_set<usage::Owner> owners_;  // of the VPA's present pods
};

}  // namespace vpa::recommender
