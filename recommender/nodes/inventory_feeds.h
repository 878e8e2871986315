// Keeps a capacity::Inventory in step with the cluster.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "capacity/inventory.h"
#include "kube/client.h"
#include "kube/discovery.h"
#include "kube/feed.h"

namespace vpa::recommender {

// A custom kind is watched only once the server has it, so its absence is no failure.
class InventoryFeeds {
 public:
  // Called after the first list, once for each node that comes or goes, even across a new list.
  using NodeListener = std::function<void(const capacity::Node& node, bool added)>;

  // `retry` is how long to wait before asking again for a kind that the server lacks.
  InventoryFeeds(kube::Client& client, std::span<const capacity::Kind> kinds, absl::Duration retry,
                 NodeListener listener);
  ~InventoryFeeds();

  // Pods are not watched until this is called. That one watch also feeds `also`, unless it is null,
  // ahead of the inventory. Calling it again only changes `also`.
  const kube::Feed& WatchPods(kube::Store* also);

  const capacity::Inventory& inventory() const { return inventory_; }
  // In between, changes are held back, so that another thread may read the inventory.
  void Freeze() { frozen_ = true; }
  void Thaw();
  bool frozen() const { return frozen_; }
  // Whether each kind has been listed, has failed, or is not served.
  bool settled() const;
  // Whether a kind that is served has not been listed. An optional one may be forbidden.
  bool Lacks(capacity::Kind kind) const;
  bool failing() const;

 private:
  class KindStore;

  void Apply(capacity::Inventory::Change change);

  capacity::Inventory inventory_;
  bool frozen_ = false;
  std::vector<capacity::Inventory::Change> held_back_;
  NodeListener listener_;
  kube::Discovery discovery_;
  std::vector<std::unique_ptr<KindStore>> stores_;
};

}  // namespace vpa::recommender
