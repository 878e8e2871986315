// Checkpoint objects, from their feed into the index and, once each, into their VPAs' histories.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/clock.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/options.h"
#include "recommender/storage/checkpoint_object.h"

namespace vpa::recommender {

// Which checkpoint objects exist, by VPA. Their contents are not kept. Records are valid until the
// next Add or Erase.
class CheckpointIndex {
 public:
  using Records = std::vector<CheckpointRecord>;

  // Null if there are none.
  Records* Of(std::string_view ns, std::string_view vpa);
  CheckpointRecord* Find(std::string_view ns, std::string_view vpa, std::string_view name);
  CheckpointRecord& Add(std::string_view ns, std::string_view vpa, std::string_view container,
                        std::string_view name);
  void Erase(std::string_view ns, std::string_view vpa, std::string_view name);

  // Visits every record, and erases those for which `visit` returns true.
  void Sweep(
      absl::FunctionRef<bool(std::string_view ns, std::string_view vpa, CheckpointRecord&)> visit);

 private:
  absl::flat_hash_map<Interned, absl::flat_hash_map<Interned, Records>> by_namespace_;
};

class CheckpointStore : public kube::Store {
 public:
  CheckpointStore(const Clock& clock, const Options& options, Cluster& cluster)
      : clock_(clock), options_(options), cluster_(cluster) {}

  CheckpointIndex& index() { return index_; }
  bool ever_unreadable() const { return ever_unreadable_; }
  // Adds a record of an object that we are about to create.
  CheckpointRecord& Reserve(const Vpa& vpa, std::string_view container, std::string_view name);

  void BeginList() override { ++epoch_; }
  void EndList() override;
  // Also takes objects that were fetched singly.
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

 private:
  absl::Status Restore(const CheckpointObject& stored, CheckpointRecord& record);
  void NoteLost(std::string_view ns, std::string_view vpa, std::string_view container);

  const Clock& clock_;
  const Options& options_;
  Cluster& cluster_;
  CheckpointIndex index_;
  uint16_t epoch_ = 0;
  bool ever_unreadable_ = false;
};

}  // namespace vpa::recommender
