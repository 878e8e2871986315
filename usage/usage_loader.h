// Streams the usage of some pods of one namespace out of Prometheus, oldest first.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "net/pending.h"
#include "usage/prometheus_client.h"
#include "usage/prometheus_options.h"
#include "usage/survey.h"
#include "usage/trace.h"

namespace vpa::usage {

inline constexpr size_t kMostPodsInQuery = 100;

// One container over one step of the resolution: its mean CPU and its peak memory. The CPU may be
// missing, and with a kill both may.
struct Point {
  size_t pod = 0;  // an index into UsageRequest::pods
  std::string_view container;
  model::Observation observed;
  Reading request = kNoReading;
  Reading limit = kNoReading;
};

// The signals that a server has refused, numbered by the loader.
using RefusedSignals = std::bitset<16>;

struct UsageRequest {
  std::vector<std::string_view> pods;  // distinct; of the survey's catalog
  absl::Time end;
  // Also requests, limits, OOM kills, throttling and page cache, where Prometheus has them.
  bool with_signals = false;
  // Batches that share one ask for a refused signal, and warn of it, only once. Never null.
  std::shared_ptr<RefusedSignals> refused = std::make_shared<RefusedSignals>();
  // Gets the points of each step that has any, in the order of `pods`, with the time at its end.
  // An error ends the load.
  std::function<absl::Status(int64_t time_ms, std::span<const Point>)> step;
  std::function<void(double fraction)> progress = [](double) {};
};

// Holds a few MiB at a time whatever the length of the history, and never keeps the loop busy for
// long. Queries grow as pods times containers, so ask for many pods in batches. The references must
// outlive the Pending, which `done` may destroy.
net::Pending LoadUsage(PrometheusClient& client, const PrometheusOptions& options,
                       const Survey& survey, UsageRequest request,
                       absl::AnyInvocable<void(absl::Status)> done);

}  // namespace vpa::usage
