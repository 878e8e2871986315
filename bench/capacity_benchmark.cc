// `snug capacity` on the largest cluster that Kubernetes supports: 5,000 nodes and 150,000 pods.
#include <string>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "benchmark/benchmark.h"
#include "capacity/analysis.h"
#include "capacity/dump.h"

namespace vpa::capacity {
namespace {

constexpr int kNodes = 5'000;
constexpr int kPods = 150'000;
constexpr int kApps = 7'499;  // a prime, so that replicas spread over the nodes
constexpr int kPools = 10;

int ZoneOf(int node) { return node / 3 % 3; }

// Half the pools are Karpenter's.
std::string NodeJson(int node) {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"node-%1$d","labels":{)"
      R"("kubernetes.io/hostname":"node-%1$d","kubernetes.io/os":"linux","%5$s":"pool-%2$d",)"
      R"("pool":"pool-%2$d","topology.kubernetes.io/zone":"zone-%6$d",)"
      R"("node.kubernetes.io/instance-type":"m5.%3$d"}},)"
      R"("status":{"allocatable":{"cpu":"%3$d","memory":"%4$dGi","pods":"110"},)"
      R"("conditions":[{"type":"Ready","status":"True"}]}},)"
      R"({"apiVersion":"storage.k8s.io/v1","kind":"CSINode","metadata":{"name":"node-%1$d"},)"
      R"("spec":{"drivers":[{"name":"disk","allocatable":{"count":25}}]}},)",
      node, node % kPools, 16 + 8 * (node % 3), 64 + 32 * (node % 3),
      node % 2 == 0 ? "agentpool" : "karpenter.sh/nodepool", ZoneOf(node));
}

std::string VolumeJson(int pod) {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"PersistentVolumeClaim",)"
      R"("metadata":{"name":"data-%1$d","namespace":"team-%2$d"},"spec":{"volumeName":"disk-%1$d"}},)"
      R"({"apiVersion":"v1","kind":"PersistentVolume","metadata":{"name":"disk-%1$d"},)"
      R"("spec":{"csi":{"driver":"disk"},"nodeAffinity":{"required":{"nodeSelectorTerms":[)"
      R"({"matchExpressions":[{"key":"topology.kubernetes.io/zone","operator":"In",)"
      R"("values":["zone-%3$d"]}]}]}}}},)",
      pod, pod % kApps % 100, ZoneOf(pod % kNodes));
}

// A third of the apps avoid themselves, a sixth are spread over zones and nodes, a sixth have
// volumes, and a fifth want one pool.
std::string PodJson(int pod) {
  static const std::string kEnvironment(2500, 'x');  // stands for the fields that play no part
  const int app = pod % kApps;
  std::string rules;
  if (app % 3 == 0) {
    absl::StrAppendFormat(
        &rules,
        R"("affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[)"
        R"({"labelSelector":{"matchLabels":{"app":"app-%d"}},"topologyKey":"kubernetes.io/hostname"}]}},)",
        app);
  }
  if (app % 6 == 1) {
    constexpr std::string_view kSpread =
        R"({"maxSkew":2,"topologyKey":"%s","whenUnsatisfiable":"DoNotSchedule",)"
        R"("labelSelector":{"matchLabels":{"app":"app-%d"}},"matchLabelKeys":["pod-template-hash"]})";
    absl::StrAppend(&rules, R"("topologySpreadConstraints":[)",
                    absl::StrFormat(kSpread, kZoneLabel, app), ",",
                    absl::StrFormat(kSpread, kHostLabel, app), "],");
  }
  const bool has_volume = app % 6 == 4;
  if (has_volume) {
    absl::StrAppendFormat(
        &rules, R"("volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data-%d"}}],)",
        pod);
  }
  if (app % 5 == 0)
    absl::StrAppend(&rules, R"("nodeSelector":{"pool":"pool-)", app / 5 % kPools, "\"},");
  return (has_volume ? VolumeJson(pod) : "") +
         absl::StrFormat(
             R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%1$d","namespace":"team-%3$d",)"
             R"("labels":{"app":"app-%2$d","pod-template-hash":"abc"},)"
             R"("ownerReferences":[{"kind":"ReplicaSet","name":"app-%2$d-abc","controller":true}]},)"
             R"("spec":{%4$s"nodeName":"node-%5$d","containers":[{"name":"app","env":[{"name":"A","value":"%8$s"}],)"
             R"("resources":{"requests":{"cpu":"%6$dm","memory":"%7$dMi"}}}]},"status":{"phase":"Running"}},)",
             pod, app, app % 100, rules, pod % kNodes, 100 + 50 * (app % 11), 256 + 256 * (app % 7),
             kEnvironment);
}

std::string AppJson(int app) {
  return absl::StrFormat(
      R"({"apiVersion":"autoscaling.k8s.io/v1","kind":"VerticalPodAutoscaler",)"
      R"("metadata":{"name":"app-%1$d","namespace":"team-%2$d"},)"
      R"("spec":{"targetRef":{"kind":"Deployment","name":"app-%1$d"}},"status":{"recommendation":)"
      R"({"containerRecommendations":[{"containerName":"app","target":{"cpu":"%3$dm","memory":"600Mi"}}]}}},)"
      R"({"apiVersion":"policy/v1","kind":"PodDisruptionBudget",)"
      R"("metadata":{"name":"app-%1$d","namespace":"team-%2$d"},)"
      R"("spec":{"selector":{"matchLabels":{"app":"app-%1$d"}}},"status":{"disruptionsAllowed":18}},)",
      app, app % 100, 50 + 40 * (app % 11));
}

// Makes the text as it is read, so the time includes that, and the memory only the inventory.
Inventory ReadCluster(int64_t& bytes) {
  Inventory inventory;
  int next = 0;
  const auto source = [&](std::string& text) -> absl::StatusOr<bool> {
    if (next > kPods) return false;
    if (next == 0) text += R"({"kind":"List","items":[)";
    if (next < kNodes) text += NodeJson(next);
    if (next < kApps) text += AppJson(next);
    text += next < kPods ? PodJson(next) : R"({"apiVersion":"v1","kind":"Service"}]})";
    ++next;
    bytes += std::ssize(text);
    return true;
  };
  CHECK_OK(ReadDump(source, inventory));
  return inventory;
}

void FromJsonDump(benchmark::State& state) {
  while (state.KeepRunning()) {
    int64_t bytes = 0;
    const Inventory inventory = ReadCluster(bytes);
    const absl::Time start = absl::Now();
    const Analysis analysis = Analyze(inventory, {}, start);
    state.counters["analysis_s"] = absl::ToDoubleSeconds(absl::Now() - start);
    benchmark::DoNotOptimize(AnalysisJson(analysis));
    state.counters["dump_bytes"] = static_cast<double>(bytes);
    state.counters["pods"] = static_cast<double>(analysis.pods);
    state.counters["today"] = static_cast<double>(analysis.totals.removable[kToday]);
    state.counters["right_sized"] = static_cast<double>(analysis.totals.removable[kRightSized]);
  }
}
BENCHMARK(FromJsonDump)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace vpa::capacity
