// Writes Events on VPAs, so that `kubectl describe vpa` tells why a target is what it is.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "base/clock.h"
#include "recommender/options.h"
#include "recommender/status/pending_events.h"
#include "recommender/telemetry/telemetry.h"
#include "recommender/vpa_queue.h"

namespace vpa::recommender {

// An Event tells what has changed since the last one, or since this process first had a
// recommendation for the container. So a first recommendation or a restart gets none, and one that
// a rate limit holds back comes later, merged.
class EventWriter {
 public:
  // Events wait in `queue` behind everything else.
  EventWriter(const Clock& clock, VpaQueue& queue, const Options& options, Telemetry& telemetry)
      : clock_(clock), queue_(queue), options_(options), telemetry_(telemetry) {}

  // Call once per loop, with the number of VPAs.
  void EndLoop(size_t vpas);

  // Looks for changes. While stored history may be missing, nothing is `trusted` to compare with.
  void Note(const Vpa& vpa, const engine::Advice& advice, bool trusted);
  bool HasPending(const Vpa& vpa) const;
  // Call when the status is up to date. Queues the pending Events that the limits allow.
  void Offer(Vpa& vpa);
  // Call before a VPA is destroyed.
  void Forget(const Vpa& vpa) { states_.erase(&vpa); }

 private:
  static constexpr int kPriority = RequestQueue::kPriorities - 1;

  struct State {
    PendingEvents pending;
    std::array<int32_t, PendingEvents::kKinds.size()> quiet_until = {};  // a loop
  };

  std::optional<RequestQueue::Job> Write(Vpa& vpa, PendingEvents::Kind kind);

  const Clock& clock_;
  VpaQueue& queue_;
  const Options& options_;
  Telemetry& telemetry_;
  absl::flat_hash_map<const Vpa*, State> states_;
  int32_t loops_ = 0;
  size_t budget_ = 0;
};

}  // namespace vpa::recommender
