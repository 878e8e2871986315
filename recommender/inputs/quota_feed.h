// --fit-quotas: follows ResourceQuotas, and gives each VPA its share of them.
#pragma once

#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/namespaced_store.h"
#include "recommender/objects/quota.h"
#include "recommender/options.h"

namespace vpa::recommender {

class QuotaFeed {
 public:
  QuotaFeed(kube::Client& client, const Options& options)
      : feed_(client, {"v1", "resourcequotas", options.ns}, store_) {}

  // False while a status that was written now could miss its cap.
  bool ready() const { return feed_.synced() || feed_.stats().failures > 0; }
  // Call once per loop, before statuses.
  void Update(const Namespace& ns) const;

 private:
  NamespacedStore<Quota> store_;
  kube::Feed feed_;
};

}  // namespace vpa::recommender
