// The recommender's Prometheus metrics. docs/metrics.md lists them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kube/feed.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/telemetry/quality_metrics.h"

namespace vpa::recommender {

// VPAs by the labels of vpa_objects_count.
struct VpaCounts {
  // [update mode][has a recommendation][matches pods][unsupported]
  std::array<std::array<std::array<std::array<int, 2>, 2>, 2>, engine::kUpdateModeNames.size()>
      vpas = {};
  size_t all = 0;
  size_t histories = 0;
};

// Render may be called on any thread; the rest belongs to the loop's.
class Telemetry {
 public:
  enum class Write : uint8_t { kStatus, kCheckpoint, kEvent };
  // In the order in which one is chosen to stand for a loop.
  enum class Error : uint8_t { kFeed, kMetrics, kStatusWrite, kCheckpoint };

  Telemetry();
  ~Telemetry();

  // The text of /metrics.
  std::string Render() const;
  // For features that bring series of their own.
  prometheus::Registry& registry();
  QualityMetrics& quality();

  // `step` is one of upstream's step names, or "total". Logs a step that was slow.
  void ObserveStep(std::string_view step, absl::Duration took, absl::Time now);
  void ObserveFirstRecommendation(absl::Duration vpa_age);
  void CountMetricsResponse(bool ok);
  void CountEmptyMetrics();
  void CountWrite(Write what, bool ok);
  void CountKill(std::string_view outcome);
  // Counts finished gRPC calls. The result may be called on any thread.
  std::function<void(std::string_view method, absl::StatusCode)> CallCounter();
  void NoteError(Error error);

  // These take running totals.
  void SetFeed(const kube::FeedStats& stats);
  // With all of its feeds.
  void SetClient(const kube::Client& client);
  void SetDroppedSamples(std::string_view reason, int64_t total);

  void SetVpaCounts(const VpaCounts& counts);
  void SetBacklog(Write what, size_t requests);
  void SetUnreadableCheckpoints(int64_t count);
  void SetLeader(bool leading);

  // Counts the loop, and at most one of the errors noted since the last. The pause is the
  // event loop's, since then too.
  void EndLoop(absl::Duration longest_pause);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
  std::optional<Error> error_;
};

}  // namespace vpa::recommender
