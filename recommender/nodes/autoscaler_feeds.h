// Follows what the cluster autoscaler tells of itself: its Events, and its status.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "capacity/activity.h"
#include "kube/client.h"
#include "kube/feed.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {

// Counts failed scale-ups and evictions. Events are merged and listed again, so only a rise in
// one's count is counted.
class AutoscalerEvents : private kube::Store {
 public:
  AutoscalerEvents(kube::Client& client, const SeriesMaker& make);

  // Why the autoscaler said that it removes `node`; empty if it did not.
  std::string_view ReasonFor(const std::string& node) const;
  // Forgets old reasons.
  void Expire(absl::Time now);

 private:
  struct Seen {
    int64_t count = 0;
    bool listed = true;
  };
  struct Reason {
    std::string_view text;
    absl::Time heard;
  };

  void BeginList() override;
  void EndList() override;
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

  const Clock& clock_;
  Counters& failed_;
  Counters& evicted_;
  absl::flat_hash_map<std::string, Seen> seen_;       // by UID
  absl::flat_hash_map<std::string, Reason> reasons_;  // by node
  kube::Feed feed_;
};

class AutoscalerStatusFeed : private kube::Store {
 public:
  explicit AutoscalerStatusFeed(kube::Client& client);

  // Empty if the cluster has none.
  const capacity::AutoscalerStatus& get() const { return status_; }

 private:
  void BeginList() override { listed_ = false; }
  void EndList() override;
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

  capacity::AutoscalerStatus status_;
  bool listed_ = false;
  kube::Feed feed_;
};

}  // namespace vpa::recommender
