#include "recommender/sweep.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace vpa::recommender {

// Visits go by address. Records that were made together lie together, so most are in cache by then.
void Sweep::Start(const Cluster& cluster, Steps steps) {
  steps_ = std::move(steps);
  for (const auto& ns : cluster.namespaces()) namespaces_.push_back(ns.get());
  std::ranges::sort(namespaces_, std::greater());
  RunSlice();
}

void Sweep::RunSlice() {
  for (int visited = 0; visited < kVpasInSlice;) {
    if (!vpas_.empty()) {
      if (const std::shared_ptr<Vpa> vpa = vpas_.back().lock()) steps_.visit(*vpa);
      vpas_.pop_back();
      ++visited;
    } else if (!namespaces_.empty()) {
      Namespace& ns = *namespaces_.back();
      namespaces_.pop_back();
      steps_.begin_namespace(ns);
      vpas_.assign(ns.vpas().begin(), ns.vpas().end());
      std::sort(vpas_.rbegin(), vpas_.rend(), std::owner_less());
    } else {
      return steps_.done();
    }
  }
  next_slice_ = loop_.After(absl::ZeroDuration(), [this] { RunSlice(); });
}

}  // namespace vpa::recommender
