// Lists series from Prometheus's index, within the limits of the servers that copy it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "net/pending.h"
#include "usage/prometheus_client.h"

namespace vpa::usage {

// For any request. Azure and Amazon refuse 32 days, range selectors included.
inline constexpr absl::Duration kLongestRange = absl::Hours(28 * 24);
// Azure silently cuts a longer range of series down to its end.
inline constexpr absl::Duration kSeriesWindow = absl::Hours(12);

struct Lookup {
  // Of one metric, by its exact name: Google and Azure take nothing else.
  std::string selector;
  // Series come in any order, and perhaps several times.
  std::function<void(const Series&)> read;
  // Asks for kSeriesWindow at a time.
  bool in_windows = false;
  // A refusal is then only a warning.
  bool optional = false;
  // `selector` is any PromQL, to evaluate at the end of the range.
  bool is_expression = false;
};

// Runs several at a time, and cuts a range that is refused in two. `client` must outlive the
// Pending, which `done` may destroy.
net::Pending ScanSeries(PrometheusClient& client, absl::Time start, absl::Time end,
                        std::vector<Lookup> lookups, absl::AnyInvocable<void(absl::Status)> done);

}  // namespace vpa::usage
