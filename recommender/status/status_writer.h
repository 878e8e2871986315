// Turns histories into recommendations, and writes those that changed to the VPAs' statuses.
#pragma once

#include <functional>
#include <optional>

#include "api/backend.h"
#include "engine/advice.h"
#include "kube/client.h"
#include "recommender/cluster/vpa.h"
#include "recommender/options.h"
#include "recommender/status/event_writer.h"
#include "recommender/status/status_subresource.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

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

  // If anything has happened to `vpa`: updates its workload's advice, and queues a write if the
  // status should change. OOM reactions go first, then changed targets, then bounds.
  void Update(Vpa& vpa);
  // Its next write reacts to an OOM kill.
  void NoteKill(const Vpa& vpa) { unpublished_kills_.insert(&vpa); }
  // Call before a VPA is destroyed.
  void Forget(const Vpa& vpa);
  // Call once per loop. Returns whether writes were tried since the last call, and none reached a
  // working server.
  bool EndLoop();
  size_t waiting() const { return queue_.waiting(); }

 private:
  enum Priority : uint8_t { kAfterKill, kTargets, kBounds };

  struct Draft {
    VpaStatus status;
    Change change;
    bool conditions_only = false;
  };

  // A write that is under way.
  struct Attempt {
    VpaStatus status;
    bool after_kill;
    bool first_recommendation;
    uint16_t times_seen;  // the VPA's
  };

  void Consider(Vpa& vpa, const engine::Advice& advice, bool first);
  Draft Compose(const Vpa& vpa, const engine::Advice& advice) const;
  bool HasWritePending(const Vpa& vpa) const;
  bool MustHoldBack(const Vpa& vpa, const VpaStatus& wanted) const;
  void Enqueue(Vpa& vpa, Change change);
  std::optional<RequestQueue::Job> Write(Vpa& vpa);
  void Finish(Vpa& vpa, Attempt attempt, const absl::Status& result);

  const Clock& clock_;
  const Options& options_;
  Telemetry& telemetry_;
  api::Listener* const listener_;
  VpaQueue queue_;
  EventWriter events_;
  StatusSubresource subresource_;
  absl::flat_hash_set<const Vpa*> not_found_;  // by their last write
  absl::flat_hash_set<const Vpa*> unpublished_kills_;
  // With whether another write has come due meanwhile.
  absl::flat_hash_map<const Vpa*, bool> in_flight_;
  Gaps gaps_;
  bool ever_succeeded_ = false;
  bool any_succeeded_ = false;
  bool any_failed_ = false;
};

}  // namespace vpa::recommender
