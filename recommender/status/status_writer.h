// Turns histories into recommendations, and writes those that changed to the VPAs' statuses.
#pragma once

#include <functional>
#include <optional>

#include "absl/time/time.h"
#include "api/backend.h"
#include "kube/client.h"
#include "policy/recommend.h"
#include "recommender/cluster/vpa.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"
#include "recommender/status/event_writer.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

// Whether the VPA's target is usable and has a pod.
bool HasPods(const Vpa& vpa);

class StatusWriter {
 public:
  // What the recommender may be missing, which must not be mistaken for a lack of usage.
  struct Gaps {
    bool samples = true;      // metrics have not been flowing for long
    bool checkpoints = true;  // stored history could not be listed
  };

  // `listener`, unless null, hears of each recommendation that is new or changed.
  StatusWriter(kube::Client& client, const Options& options, Telemetry& telemetry,
               std::function<bool()> may_write, api::Listener* listener);

  EventWriter& events() { return events_; }
  void SetGaps(Gaps gaps) { gaps_ = gaps; }

  // If anything has happened to `vpa`: brings its histories' notes up to date, and queues a write
  // if the status should change. OOM reactions go first, then changed targets, then bounds.
  void Update(Vpa& vpa, absl::Time now);

  // Whether writes were tried since the last call, and none reached a working server.
  bool TakeAllFailed();
  size_t waiting() const { return queue_.waiting(); }

 private:
  struct Draft {
    policy::Recommendation recommendation;
    VpaStatus status;
    Change change;
    bool conditions_only = false;
  };

  void Recompute(Vpa& vpa, absl::Time now);
  Draft Compose(const Vpa& vpa, absl::Time now) const;
  bool MustHoldBack(const Vpa& vpa, const VpaStatus& wanted) const;
  void Enqueue(Vpa& vpa, Change change);
  std::optional<RequestQueue::Job> Write(Vpa& vpa);
  void Finish(Vpa& vpa, VpaStatus written, bool for_oom, const absl::Status& result);

  const Options& options_;
  Telemetry& telemetry_;
  api::Listener* const listener_;
  RequestQueue queue_;
  EventWriter events_;
  Gaps gaps_;
  bool any_succeeded_ = false;
  bool any_failed_ = false;
};

}  // namespace vpa::recommender
