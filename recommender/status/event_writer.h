// Writes Events on VPAs, so that `kubectl describe vpa` tells why a target is what it is.
#pragma once

#include <cstddef>
#include <optional>

#include "policy/recommend.h"
#include "recommender/cluster/vpa.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {

// An Event tells what has changed since the last one, or since this process first had a
// recommendation for the container. So a first recommendation or a restart is no news, and news
// that a rate limit holds back comes later, merged.
class EventWriter {
 public:
  // Events wait in `queue` behind everything else.
  EventWriter(RequestQueue& queue, const Options& options, Telemetry& telemetry)
      : queue_(queue), options_(options), telemetry_(telemetry) {}

  // Call once per loop, with the number of VPAs.
  void EndLoop(size_t vpas);
  // Looks for news. While stored history may be missing, nothing is `trusted` to compare with.
  void Note(Vpa& vpa, const policy::Recommendation& recommendation, bool trusted);
  // Call when the status is up to date. Queues an Event, if there is news and the limits allow.
  void Offer(Vpa& vpa);

 private:
  std::optional<RequestQueue::Job> Write(Vpa& vpa, PendingEvents::Kind kind);

  RequestQueue& queue_;
  const Options& options_;
  Telemetry& telemetry_;
  int32_t loops_ = 0;
  size_t budget_ = 0;
  size_t waiting_ = 0;
};

}  // namespace vpa::recommender
