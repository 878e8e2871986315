// Small clusters, written as YAML.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "capacity/analysis.h"
#include "capacity/dump.h"
#include "gtest/gtest.h"

namespace vpa::capacity {

inline const absl::Time kNow = absl::FromUnixSeconds(1'800'000'000);  // 2027-01-15T08:00:00Z

// Gives the text out `step` bytes at a time.
inline absl::Status Load(std::string_view text, Inventory& inventory, size_t step = 1 << 20) {
  return ReadDump(
      [&](std::string& out) -> absl::StatusOr<bool> {
        const std::string_view piece = text.substr(0, step);
        out.append(piece);
        text.remove_prefix(piece.size());
        return !piece.empty();
      },
      inventory);
}

class SceneTest : public testing::Test {
 protected:
  Analysis Study(const std::string& yaml, const AnalysisOptions& options = {}) {
    inventory_ = {};
    EXPECT_EQ(Load(yaml, inventory_), absl::OkStatus());
    return Analyze(inventory_, options, kNow);
  }

  // "goes", or "reason: detail", for the first node today.
  std::string FateOfFirst(const std::string& yaml, const AnalysisOptions& options = {}) {
    const Verdict verdict = Study(yaml, options).nodes.at(0).verdicts[kToday];
    return verdict.removable() ? "goes" : absl::StrCat(verdict.reason, ": ", verdict.detail);
  }

  Inventory inventory_;
};

// `fields` follow its metadata.
inline std::string ObjectYaml(std::string_view api_version, std::string_view kind,
                              std::string_view metadata, std::string_view fields = "") {
  return absl::StrFormat("--- {apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", api_version, kind,
                         metadata, fields);
}

// Ten cores and 10Gi. The other arguments are the insides of YAML maps.
inline std::string NodeYaml(std::string_view name, std::string_view labels = "",
                            std::string_view spec = "", int pods = 110) {
  return absl::StrFormat(
      "--- {apiVersion: v1, kind: Node, metadata: {name: %s, labels: {host: %s, %s}}, spec: {%s}, "
      "status: {allocatable: {cpu: 10, memory: 10Gi, pods: %d}, "
      "conditions: [{type: Ready, status: 'True'}]}}\n",
      name, name, labels, spec, pods);
}

struct PodSpec {
  int cores = 1;
  int gibibytes = 1;
  std::string spec;
  std::string metadata;
  std::string container;
  std::string owner = "ReplicaSet";
  std::string ns = "shop";
};

// Its label `app` and its owner's name are the first letter of its name.
inline std::string PodYaml(std::string_view name, std::string_view node, const PodSpec& pod = {}) {
  const std::string_view app = name.substr(0, 1);
  return absl::StrFormat(
      "--- {apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s, labels: {app: %s}, "
      "ownerReferences: [{kind: '%s', name: %s, controller: %v}], %s}, spec: {nodeName: %s, "
      "containers: [{name: app, resources: {requests: {cpu: %d, memory: %dGi}}, %s}], %s}}\n",
      name, pod.ns, app, pod.owner, app, !pod.owner.empty(), pod.metadata, node, pod.cores,
      pod.gibibytes, pod.container, pod.spec);
}

inline std::string BudgetYaml(std::string_view app, int allowed) {
  return absl::StrFormat(
      "--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s, namespace: "
      "shop},"
      " spec: {selector: {matchLabels: {app: %s}}}, status: {disruptionsAllowed: %d}}\n",
      app, app, allowed);
}

inline std::string VpaYaml(std::string_view app, std::string_view target) {
  return absl::StrFormat(
      "--- {apiVersion: autoscaling.k8s.io/v1, kind: VerticalPodAutoscaler, metadata: {name: %s, "
      "namespace: shop}, spec: {targetRef: {kind: ReplicaSet, name: %s}}, status: {recommendation: "
      "{containerRecommendations: [{containerName: app, target: {%s}}]}}}\n",
      app, app, target);
}

// `kind` is podAffinity or podAntiAffinity.
inline std::string Affinity(std::string_view kind, std::string_view app,
                            std::string_view topology) {
  return absl::StrFormat(
      "affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: "
      "[{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s}]}},",
      kind, app, topology);
}

}  // namespace vpa::capacity
