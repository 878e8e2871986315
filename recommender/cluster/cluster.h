// Everything that the recommender knows of pods and VPAs, by namespace. No I/O.
#pragma once

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "recommender/cluster/keyed_set.h"
#include "recommender/cluster/namespace.h"
#include "recommender/options.h"

namespace vpa::recommender {

class Cluster {
 public:
  // History without pods or a VPA is kept for this many workloads; the oldest goes first.
  static constexpr size_t kMaxControllerHistories = 2000;

  // `options` must outlive it.
  explicit Cluster(const Options& options) : options_(options) {}

  // These return null for what is absent.
  Namespace* Find(std::string_view ns) const { return namespaces_.Find(ns); }
  Vpa* FindVpa(std::string_view ns, std::string_view name) const;
  TrackedPod* FindPod(std::string_view ns, std::string_view name) const;

  Namespace& FindOrAdd(std::string_view ns);
  const auto& namespaces() const { return namespaces_; }
  void ForEachVpa(absl::FunctionRef<void(Vpa&)> visit) const;

  // Drops expired history that no VPA uses, and empty namespaces.
  void CollectGarbage(absl::Time now);

 private:
  const Options& options_;
  KeyedSet<std::unique_ptr<Namespace>, std::string_view> namespaces_;
};

}  // namespace vpa::recommender
