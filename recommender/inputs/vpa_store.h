// VPA objects, from their feed into the cluster.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/clock.h"
#include "kube/feed.h"
#include "kube/object_meta.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"

namespace vpa::recommender {

class VpaStore : public kube::Store {
 public:
  // `added` hears of each VPA that becomes ours, and `removed` of each that is about to go.
  struct Hooks {
    std::function<void(Vpa&)> added;
    std::function<void(Vpa&)> removed;
    engine::Observer* observer = nullptr;  // of their workloads
  };

  VpaStore(const Clock& clock, const Options& options, Cluster& cluster, Hooks hooks)
      : clock_(clock), options_(options), cluster_(cluster), hooks_(std::move(hooks)) {}

  // Whether there is such a VPA, whoever serves it.
  bool Exists(std::string_view ns, std::string_view name) const;

  void BeginList() override;
  void EndList() override;
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

 private:
  using Name = std::pair<std::string, std::string>;

  absl::Status Update(const kube::ObjectMeta& meta, kube::Value object);
  void Forget(std::string_view ns, std::string_view name);

  const Clock& clock_;
  const Options& options_;
  Cluster& cluster_;
  const Hooks hooks_;
  absl::flat_hash_set<Name> others_;    // VPAs that are not ours or cannot be read
  absl::flat_hash_set<Name> unlisted_;  // so far, by the list under way
  // Neighbours in a list tend to have the same, and then share them.
  std::shared_ptr<const engine::Settings> last_settings_;
  uint32_t next_slot_ = 0;
};

}  // namespace vpa::recommender
