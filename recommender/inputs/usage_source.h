// Where each loop's usage samples come from.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/log/log.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kube/feed.h"
#include "model/history.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/live_signals.h"

namespace vpa::recommender {

// Samples by model::Outcome.
using SampleCounts = std::array<int64_t, 5>;

class UsageSource {
 public:
  explicit UsageSource(kube::Client& client) : stats_(client.RegisterFeed("metrics")) {}
  virtual ~UsageSource() = default;

  // Feeds the current samples to the cluster's pods as they arrive. On failure, those fed so far
  // stay. One fetch runs at a time.
  virtual void Fetch(absl::AnyInvocable<void(absl::Status)> done) = 0;

  // Samples then carry them. They must outlive this.
  void AddSignals(const LiveSignals& signals) { signals_ = &signals; }

  // Running totals.
  const SampleCounts& samples() const { return samples_; }

 protected:
  // `pod` may be null.
  void AddSample(TrackedPod* pod, std::string_view container, absl::Time time,
                 const model::Reading& usage, absl::Time now) {
    model::Observation observed = {usage};
    if (signals_ != nullptr && pod != nullptr) signals_->AddTo(*pod, container, observed);
    const model::Outcome outcome = pod == nullptr || pod->gone()
                                       ? model::Outcome::kUntracked
                                       : pod->AddSample(container, time, observed, now);
    ++samples_[static_cast<size_t>(outcome)];
    if (outcome == model::Outcome::kFuture) {
      LOG_EVERY_N_SEC(WARNING, 60) << "Dropped a sample of pod " << pod->name() << " dated "
                                   << absl::FormatTime(time, absl::UTCTimeZone())
                                   << ", far in the future; check the clock of its node";
    }
  }
  kube::FeedStats& stats() { return stats_; }

 private:
  kube::FeedStats& stats_;
  const LiveSignals* signals_ = nullptr;
  SampleCounts samples_ = {};
};

}  // namespace vpa::recommender
