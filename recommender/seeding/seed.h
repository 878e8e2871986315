// One VPA's history on its way in from Prometheus. No I/O.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "model/workload.h"
#include "recommender/cluster/namespace.h"
#include "recommender/options.h"
#include "usage/feeder.h"
#include "usage/pod_catalog.h"

namespace vpa::recommender {

// Gathers apart from the VPA, so that a load that fails halfway leaves no trace.
class Seed {
 public:
  // `vpa` has a selector. `options.prometheus` is set.
  Seed(Vpa& vpa, const usage::PodCatalog& catalog, const Options& options);

  // Whether that pod of the catalog was the VPA's. Call it before the VPA can change.
  bool Claims(const Namespace& ns, const usage::PodCatalog& catalog, std::string_view pod);

  usage::Feeder& feeder() { return feeder_; }
  // Merges what was gathered into the VPA, if that still exists, and returns whether there was any.
  bool Plant();

 private:
  std::weak_ptr<Vpa> vpa_;
  model::Options model_options_;
  const policy::Settings settings_;  // a copy, since the VPA may go first
  model::Workload workload_;
  usage::Feeder feeder_;
  absl::flat_hash_set<usage::Owner> owners_;  // of the VPA's present pods
  absl::flat_hash_set<std::string> init_containers_;
};

}  // namespace vpa::recommender
