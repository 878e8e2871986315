// VPA objects, from their feed into the cluster.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "kube/feed.h"
#include "kube/object_meta.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"

namespace vpa::recommender {

class VpaStore : public kube::Store {
 public:
  // `added` hears of each VPA that becomes ours, and `removed` of each that is about to go.
  VpaStore(const Options& options, Cluster& cluster, std::function<void(Vpa&)> added,
           std::function<void(Vpa&)> removed)
      : options_(options),
        cluster_(cluster),
        added_(std::move(added)),
        removed_(std::move(removed)) {}

  // Whether there is such a VPA, whoever serves it.
  bool Exists(std::string_view ns, std::string_view name) const;

  void BeginList() override { ++epoch_; }
  void EndList() override;
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

 private:
  using Name = std::pair<std::string, std::string>;

  absl::Status Update(const kube::ObjectMeta& meta, kube::Value object);
  void Forget(std::string_view ns, std::string_view name);

  const Options& options_;
  Cluster& cluster_;
  std::function<void(Vpa&)> added_;
  std::function<void(Vpa&)> removed_;
  // VPAs that are not ours or cannot be read, with the list that last had each.
  absl::flat_hash_map<Name, uint16_t> others_;
  uint16_t epoch_ = 0;
  uint32_t next_slot_ = 0;
};

}  // namespace vpa::recommender
