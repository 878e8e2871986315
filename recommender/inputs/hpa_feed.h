// --with-hpas: follows HorizontalPodAutoscalers, and tells each VPA of its target's.
#pragma once

#include "hpa/object.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/namespaced_store.h"
#include "recommender/options.h"

namespace vpa::recommender {

class HpaFeed {
 public:
  HpaFeed(kube::Client& client, const Options& options)
      : feed_(client, {std::string(hpa::kApiVersion), std::string(hpa::kResource), options.ns},
              store_) {}

  // False until the first list has arrived or failed.
  bool ready() const { return feed_.synced() || feed_.stats().failures > 0; }
  // Call in each loop, before samples and statuses.
  void Update(const Cluster& cluster);

 private:
  NamespacedStore<hpa::Object> store_;
  kube::Feed feed_;
  bool unreadable_ = false;
};

}  // namespace vpa::recommender
