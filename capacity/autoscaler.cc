#include "capacity/autoscaler.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"

namespace vpa::capacity {
namespace {

constexpr int64_t kMaxPriorityThreshold = 1'000'000'000;

std::optional<int64_t> OptionalInt(kube::Value value) {
  return value.present() ? std::optional(value.Int()) : std::nullopt;
}

std::optional<bool> OptionalBool(kube::Value value) {
  return value.present() ? std::optional(value.Bool()) : std::nullopt;
}

// The schema takes fewer spellings than Go does: no sign, and digits on both sides of a point.
std::string SchemaDuration(const std::string& text) {
  const absl::StatusOr<absl::Duration> duration = ParseGoDuration(text);
  const bool plain = std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c); });
  return plain || !duration.ok() ? text : absl::FormatDuration(*duration);
}

}  // namespace

AutoscalerSettings AutoscalerSettings::Read(kube::Value object) {
  const kube::Value spec = object.Get("spec");
  AutoscalerSettings settings = {
      .max_nodes_total = OptionalInt(spec.Get("resourceLimits").Get("maxNodesTotal")),
      .max_pod_grace_period = OptionalInt(spec.Get("maxPodGracePeriod")),
      .pod_priority_threshold = OptionalInt(spec.Get("podPriorityThreshold")),
      .ignore_daemonsets = OptionalBool(spec.Get("ignoreDaemonsetsUtilization")),
      .skip_local_storage = OptionalBool(spec.Get("skipNodesWithLocalStorage"))};
  if (const std::string_view time = spec.Get("maxNodeProvisionTime").String(); !time.empty()) {
    settings.max_node_provision_time = time;
  }
  if (double threshold = 0;
      absl::SimpleAtod(spec.Get("scaleDown").Get("utilizationThreshold").String(), &threshold) &&
      threshold > 0 && threshold < 1) {
    settings.utilization_threshold = threshold;
  }
  return settings;
}

AutoscalerSettings AutoscalerSettings::Defaults(int64_t node_ceiling) {
  return {.max_nodes_total = std::min(node_ceiling, kDefaultNodeCeiling),
          .max_pod_grace_period = kDefaultGraceSeconds,
          .max_node_provision_time = "15m",
          .pod_priority_threshold = kDefaultPriorityThreshold};
}

void AutoscalerSettings::Apply(const AutoscalerSettings& changes) {
  if (changes.max_nodes_total) max_nodes_total = changes.max_nodes_total;
  if (changes.max_pod_grace_period) max_pod_grace_period = changes.max_pod_grace_period;
  if (changes.max_node_provision_time) max_node_provision_time = changes.max_node_provision_time;
  if (changes.pod_priority_threshold) pod_priority_threshold = changes.pod_priority_threshold;
}

absl::Status AutoscalerSettings::Validate(int64_t node_ceiling) const {
  std::vector<std::string> faults;
  const auto require = [&](std::string_view flag, std::optional<int64_t> value, int64_t least,
                           int64_t most, std::string_view note) {
    if (!value || (*value >= least && *value <= most)) return;
    faults.push_back(
        absl::StrFormat("--%s=%d must be from %d to %d%s", flag, *value, least, most, note));
  };
  require("max-nodes-total", max_nodes_total, kLeastNodesTotal, node_ceiling,
          " (the --node-ceiling)");
  if (max_pod_grace_period != 0) {
    require("max-pod-grace-period", max_pod_grace_period, kDefaultGraceSeconds, INT32_MAX,
            " seconds, or 0 for no cap");
  }
  if (max_node_provision_time) {
    const absl::StatusOr<absl::Duration> time = ParseGoDuration(*max_node_provision_time);
    if (!time.ok() || *time < absl::Minutes(15) || *time > absl::Minutes(60)) {
      faults.push_back(
          absl::StrCat("--max-node-provision-time=", Printable(*max_node_provision_time),
                       " must be a duration from 15m to 60m"));
    }
  }
  require("pod-priority-threshold", pod_priority_threshold, INT32_MIN, kMaxPriorityThreshold, "");
  return faults.empty() ? absl::OkStatus()
                        : absl::InvalidArgumentError(absl::StrJoin(faults, "; "));
}

std::string AutoscalerSettings::ToJson() const {
  Json spec = Json::object();
  if (max_node_provision_time) {
    spec["maxNodeProvisionTime"] = SchemaDuration(*max_node_provision_time);
  }
  if (max_pod_grace_period) spec["maxPodGracePeriod"] = *max_pod_grace_period;
  if (pod_priority_threshold) spec["podPriorityThreshold"] = *pod_priority_threshold;
  if (max_nodes_total) spec["resourceLimits"]["maxNodesTotal"] = *max_nodes_total;
  return ToText({{"apiVersion", kClusterAutoscalerApi},
                 {"kind", "ClusterAutoscaler"},
                 {"metadata", {{"name", kAutoscalerName}}},
                 {"spec", spec}});
}

std::string AutoscalerSettings::Describe() const {
  std::string text = "\n";
  const auto line = [&](std::string_view label, const absl::AlphaNum& value) {
    absl::StrAppendFormat(&text, "%-43s%s\n", label, Printable(value.Piece()));
  };
  if (max_node_provision_time) line("Maximum Node Provision Time:", *max_node_provision_time);
  line("Maximum Pod Grace Period:", max_pod_grace_period.value_or(kDefaultGraceSeconds));
  line("Pod Priority Threshold:", pod_priority_threshold.value_or(kDefaultPriorityThreshold));
  text += "Resource Limits:\n";
  line(" - Maximum Nodes:", max_nodes_total.value_or(0));
  return text;
}

}  // namespace vpa::capacity
