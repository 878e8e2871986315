// A cluster's history in Prometheus, as traces.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "usage/prometheus_options.h"
#include "usage/trace.h"

namespace vpa::usage {

struct FetchOptions {
  std::string ns;  // empty: all
  absl::Time end;
  std::function<void(std::string_view ns, double fraction)> progress = [](auto, double) {};
  std::function<void(std::string_view)> warn = [](std::string_view) {};
  bool with_hpas = false;
  // With no `ns`: which of them to read.
  std::function<bool(std::string_view ns)> wanted = [](std::string_view) { return true; };
};

// Passes `batch` a few whole workloads at a time, in order of namespace and name, and returns when
// all are done. A namespace that cannot be loaded is a warning and the rest go on, but the result
// is then DataLoss. Any other error ends the work.
absl::Status FetchTraces(const PrometheusOptions& prometheus, const FetchOptions& options,
                         const std::function<void(Trace)>& batch);

}  // namespace vpa::usage
