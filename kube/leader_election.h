// Leader election on a Lease, in step with client-go's, so that the two can share one.
#pragma once

#include <memory>
#include <string>
#include <thread>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/config.h"
#include "kube/feed.h"

namespace vpa::kube {

// Upstream 1.2's default, and the only name that its role allows.
inline constexpr char kOldLeaseName[] = "vpa-recommender";

struct LeaseOptions {
  std::string ns = "kube-system";
  std::string name = "vpa-recommender-lease";
  // Taken instead if we may read this one, and have never been allowed to read `name`.
  std::string fallback_name;
  absl::Duration lease_duration = absl::Seconds(15);
  absl::Duration renew_deadline = absl::Seconds(10);
  absl::Duration retry_period = absl::Seconds(2);
};

// InvalidArgument, naming the flags, if these timings could let two leaders overlap.
absl::Status Validate(const LeaseOptions& options);

// Has a thread and a connection of its own, so that a busy caller cannot delay a renewal.
// All methods are thread-safe.
class LeaderElector {
 public:
  // Each is called at most once, on the elector's thread, and must not destroy the elector.
  // Once lost, the Lease is not sought again.
  struct Callbacks {
    absl::AnyInvocable<void()> elected;
    absl::AnyInvocable<void()> lost;
  };

  static absl::StatusOr<std::unique_ptr<LeaderElector>> Start(const Config& config,
                                                              const std::string& user_agent,
                                                              const LeaseOptions& options,
                                                              Callbacks callbacks);
  // Stops, and gives the Lease up if we hold it, waiting a few seconds at most.
  ~LeaderElector();

  // Whether we may write right now. Turns false at the renew deadline by the clock alone, even if
  // the process was paused. Not a fence: a write already in flight can land late.
  bool MayLead() const;

  // Attempts to acquire or renew, and those that failed with an error.
  FeedStats stats() const;

  // Our holderIdentity: the host's name and a random suffix.
  const std::string& identity() const;

 private:
  class Campaign;
  explicit LeaderElector(std::unique_ptr<Campaign> campaign);

  std::unique_ptr<Campaign> campaign_;
  std::thread thread_;
};

}  // namespace vpa::kube
