// Finds a cluster's own Prometheus, to reach it through the API server.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "cli/kubectl.h"
#include "cli/prometheus_flags.h"
#include "usage/prometheus_options.h"

namespace vpa::cli {

struct FoundPrometheus {
  std::string name;  // for people; it has no secret
  usage::PrometheusOptions options;
};

// The one that the flags name; NotFound if they name none.
absl::StatusOr<FoundPrometheus> NamedPrometheus(const PrometheusFlags& flags);
// That one, or else the first Service that looks like one and has containers'
// usage. NotFound says what was tried.
absl::StatusOr<FoundPrometheus> FindPrometheus(Kubectl& kubectl, const PrometheusFlags& flags);

// Looks only once, and only if it is asked.
class PrometheusLookup {
 public:
  // `flags` must outlive it.
  explicit PrometheusLookup(const PrometheusFlags& flags) : flags_(flags) {}

  const absl::StatusOr<FoundPrometheus>& Find(Kubectl& kubectl) {
    return found_ ? *found_ : found_.emplace(FindPrometheus(kubectl, flags_));
  }

 private:
  const PrometheusFlags& flags_;
  std::optional<absl::StatusOr<FoundPrometheus>> found_;
};

}  // namespace vpa::cli
