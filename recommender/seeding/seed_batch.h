// The histories of a few VPAs on their way in from Prometheus.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "engine/settings.h"
#include "recommender/cluster/vpa.h"
#include "usage/pod_catalog.h"
#include "usage/usage_loader.h"

namespace vpa::recommender {

// They gather apart from the VPAs, so that a load that fails halfway leaves no trace.
class SeedBatch {
 public:
  // The arguments must outlive it.
  SeedBatch(const usage::PodCatalog& catalog, const engine::Options& options);
  ~SeedBatch();

  // `pods` are the catalog's names. VPAs may share some.
  void Add(Vpa& vpa, std::span<const std::string_view> pods);
  size_t vpas() const { return seeds_.size(); }
  size_t pods() const { return seeds_of_pod_.size(); }

  // Call after the last Add. The request feeds the batch, which must outlive its load.
  usage::UsageRequest MakeRequest(absl::Time end, absl::Duration resolution);
  // Merges what was gathered into the VPAs that still exist, and returns how many had any.
  size_t MergeIntoVpas();

 private:
  class Seed;

  const usage::PodCatalog& catalog_;
  const engine::Options& options_;
  std::vector<std::unique_ptr<Seed>> seeds_;
  std::map<std::string_view, std::vector<Seed*>> seeds_of_pod_;
};

}  // namespace vpa::recommender
